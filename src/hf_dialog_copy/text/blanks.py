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
    ALL = (NAME, NUMBER, PHONE, EMAIL, LINK, ADDRESS, AMOUNT)
    BY_TEXT = MappingProxyType({blank.strip(): blank for blank in ALL})
    # A rare word of no known kind. It marks a hole in a stored case and is never written.
    OMITTED = " [omitted]"
    TEXTS = frozenset(blank.strip() for blank in (*ALL, OMITTED))
