from types import MappingProxyType


class Blank:
    """Words that stand where a detail was taken out, for the agent to fill."""

    NAME = " [name]"
    NUMBER = " [number]"
    PHONE = " [phone]"
    EMAIL = " [email]"
    LINK = " [link]"
    ADDRESS = " [address]"
    AMOUNT = " [amount]"
    RESERVED = (NAME, NUMBER, PHONE, EMAIL, LINK, ADDRESS, AMOUNT)  # have fixed token ids
    DATE = " [date]"
    TIME = " [time]"
    ALL = (*RESERVED, DATE, TIME)
    BY_TEXT = MappingProxyType({blank.strip(): blank for blank in ALL})
    # A rare word of no known kind. It marks a hole in a stored case and is never written.
    OMITTED = " [omitted]"
    TEXTS = frozenset(blank.strip() for blank in (*ALL, OMITTED))


def placeholder(field: str) -> str:
    """The word that stands for the value of a record's field."""
    return f" {{{{{field}}}}}"


def field_in(word: str) -> str | None:
    """The field that a placeholder stands for.

    >>> field_in(" {{order eta}}"), field_in(" order")
    ('order eta', None)
    """
    bare = word.lstrip(" ")
    return bare[2:-2] if bare[:2] == "{{" and bare[-2:] == "}}" else None


def is_blank(word: str) -> bool:
    return word.strip() in Blank.BY_TEXT or field_in(word) is not None
