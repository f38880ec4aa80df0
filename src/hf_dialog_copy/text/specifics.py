"""Times, dates and quantities: what a reply may not make up."""

from collections.abc import Iterator
from functools import lru_cache

import regex

from .blanks import Blank

_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SPELLED = "|".join(_NUMBER_WORDS[1:])  # "one" is more often a pronoun
_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May)|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?"
    "|januar|februar|märz|mai|ju[nl]i|janvier|février|mars|avril|juin|juillet|août|septembre"
    "|octobre|novembre|décembre|enero|febrero|marzo|abril|mayo|ju[nl]io|agosto|septiembre|octubre"
    "|noviembre|diciembre"
)
_DAYS = (
    "(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow"
    "|(?:mon|diens|donners|frei|sams|sonn)tag|mittwoch|(?:lun|mar|mercre|jeu|vendre|same)di"
    "|dimanche|demain|lunes|martes|miércoles|jueves|viernes|sábado|domingo"
)
_START = r"(?<![[\w@#/]--\p{Han}]|\w[-.,:'’])"
_END = r"(?![[\w@]--\p{Han}]|[-/]\w|[.,:]\d)"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_HALF_DAY = r" ?(?:[ap]\.m\.|[ap]m|o['’\"]?clock|uhr)"
_HOUR = r"[0-2]?\d(?:[:.][0-5]\d)?"
_YEAR = r"(?:,? (?:19|20)\d\d)?"
_NAMES_A_KIND = r"(?! -? ?(?:digit|bit|step|factor|character)\b)"  # as in "6 digit code"
_PATTERN = regex.compile(
    r"\{\{[^{}\n]{1,80}\}\}(*SKIP)(*FAIL)"
    rf"|{_START}(?:(?P<time>(?:{_HOUR}(?:{_HALF_DAY})?-)?{_HOUR}{_HALF_DAY}|[0-2]?\d[:h][0-5]\d)"
    rf"|(?P<date>(?:{_MONTHS})\.? (?:the )?{_DAY}{_YEAR}"
    rf"|{_DAY}\.? (?:of |de )?(?:{_MONTHS}){_YEAR}|{_DAYS}"
    r"|(?<=the )[0-3]?\d(?:st|nd|rd|th)(?! (?!of |at |in |for |to |and )\p{Ll})"
    r"|\d{1,4}([-/.])\d\d?\g<-1>\d{1,4}"
    # A bare "1/2" is a fraction, or numbers the parts of a message.
    r"|(?<=\b(?:on|for|from|until|by) )(?!24/7)\d\d?/\d\d?|\d\d?/\d\d)"
    # The number of a step in a list says nothing.
    r"|(?P<number>(?!(?<=(?:^|[\n.:!?)-]) *)\d\d?(?:[.)-](?!\d)| (?-i:\p{Lu}\p{Ll})))"
    rf"\d+(?:[.,]\d+){{0,4}}(?:-\d+)?|(?:{_SPELLED})(?= \w)){_NAMES_A_KIND}){_END}"
    r"|(?P<date>(?:星期|礼拜|周)[一二三四五六日天]|[明后]天)",
    regex.V1 | regex.I,
)
_BLANKS = {"time": Blank.TIME, "date": Blank.DATE, "number": Blank.NUMBER}
_has_any = regex.compile(rf"\d|[周期拜天]|{_DAYS}|\b(?:{_SPELLED})\b", regex.I).search
_find_parts = regex.compile(
    r"(\d+(?:[.,:h]\d+)*+)|(?<!\p{L})([ap])\.?m\b|\b(morning|afternoon|evening|night|tonight)\b"
    rf"|\b({_DAYS}|{_MONTHS})\b|\b({'|'.join(_NUMBER_WORDS)})\b|([一二三四五六日明后])",
    regex.I,
).findall


def find_specifics(text: str) -> Iterator[tuple[int, int, str]]:
    """Where each stands, and the blank for it.

    >>> [blank for *_, blank in find_specifics("1. Come on May 3rd at 7:30 pm with two bags")]
    [' [date]', ' [time]', ' [number]']
    """
    for found in _PATTERN.finditer(text) if _has_any(text) else ():
        yield found.start(), found.end(), next(_BLANKS[kind] for kind in _BLANKS if found[kind])


def parts_of(text: str) -> frozenset[str]:
    """Its numbers, months, days and halves of the day, however they are spelled.

    >>> sorted(parts_of("March 3rd, 7:00 PM")) == sorted(parts_of("3 Mar at seven in the evening"))
    True
    """
    parts = set()
    for digits, half, time_of_day, name, spelled, character in _find_parts(text):
        if digits:
            parts.add(regex.sub(r"^0+(?=\d)|[.:h]00$|,(?=\d{3})", "", digits))
        elif half or time_of_day:
            parts.add("am" if (half or time_of_day).lower() in ("a", "morning") else "pm")
        elif spelled:
            parts.add(str(1 + _NUMBER_WORDS.index(spelled.lower())))
        else:
            parts.add(name[:3].lower() or character)
    return frozenset(parts)


@lru_cache(maxsize=2048)
def stated_in(text: str) -> frozenset[frozenset[str]]:
    """The parts of each of a text's sentences. A specific must be found whole in one."""
    return frozenset(map(parts_of, regex.split(r"(?<=[.!?]) (?=\p{Lu})|\n", text)))
