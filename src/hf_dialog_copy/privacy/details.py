"""A stretch of a text that may be somebody's own, and what is known of it."""

from enum import Enum, auto
from typing import NamedTuple

import regex

from ..text import Blank

_PHONE_DIGITS = 9  # counted from the end, so without a country's code or a trunk prefix
find_runs = regex.compile(r"\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+", regex.V1).finditer
_NOT_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


class Kind(Enum):
    """What the recognisers take a detail for. `learning.py` says when each kind is public."""

    IDENTIFIER = auto()  # by its form: a number, a code, a link or an address
    NAME = auto()  # by the lists of names, or by the words before it
    UNKNOWN = auto()  # a word in no lexicon
    PAIR = auto()  # two characters of a script that has neither spaces nor a lexicon
    CAPITALISED = auto()  # an ordinary word that may yet be a name, as it has a capital


class Cue(Enum):
    """What the words around a detail say of it."""

    NONE = auto()
    PERSON = auto()  # "Thanks, X."
    THING = auto()  # "my X"
    OURS = auto()  # "call us on X"
    YOURS = auto()  # "we will call you on X"


class Detail(NamedTuple):
    start: int  # in words
    end: int
    kind: Kind
    blank: str
    text: str
    cue: Cue = Cue.NONE
    slot: str = ""  # the words before it, without any that could be private

    @property
    def key(self) -> str:
        return key_of(self.text, self.blank)


def key_of(text: str, blank: str = "") -> str:
    """The same for all the ways to space and capitalise a detail, or to dial a phone number.

    >>> key_of("(800) 555-0100") == key_of("800.555.0100")
    True
    """
    key = (text if text.isalnum() else _NOT_ALPHANUMERIC.sub("", text)).casefold()
    return key[-_PHONE_DIGITS:] if blank == Blank.PHONE and key.isdigit() else key
