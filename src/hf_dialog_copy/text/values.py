"""Finds the values of records in what people wrote."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .records import Field
from .spans import Text
from .words import bare_words

_MAX_CHARACTERS = 2000  # nobody quotes a longer value whole
_SAY_NOTHING = {"yes", "no", "ok", "okay", "none", "null", "true", "false", "on", "off", "in", "it"}


class Quote(NamedTuple):
    start: int  # in words
    end: int
    fields: list[Field]  # all that have this value, the earliest first


class ValueIndex:
    def __init__(self) -> None:
        self._fields: dict[tuple[str, ...], dict[str, Field]] = defaultdict(dict)
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by first word

    def add(self, field: Field) -> None:
        value = field.value
        if field.is_flag or len(value) > _MAX_CHARACTERS or value.casefold() in _SAY_NOTHING:
            return
        if any(map(str.isalnum, value)) and (len(value) > 1 or value.isdigit()):
            words = tuple(bare_words(value.casefold()))
            self._fields[words][field.name] = field
            self._lengths[words[0]].add(len(words))

    def quotes_in(self, text: Text) -> Iterator[Quote]:
        """In order, and the longest where several begin together."""
        places = [place for place in text.visible() if text.words[place].strip()]
        words, at = [text.words[place].strip() for place in places], 0
        folded = [word.casefold() for word in words]
        while self._fields and at < len(words):
            length, fields = self._longest(folded, at)
            # "is available" is a sentence's own word, and not the status "Available".
            fields = [f for f in fields if length > 1 or not _is_lowered(words[at], f.value)]
            if fields:
                yield Quote(places[at], places[at + length - 1] + 1, fields)
            at += length

    def _longest(self, words: list[str], at: int) -> tuple[int, list[Field]]:
        for length in sorted(self._lengths.get(words[at], ()), reverse=True):
            if (
                at + length <= len(words)
                and (key := tuple(words[at : at + length])) in self._fields
            ):
                return length, list(self._fields[key].values())
        return 1, []


def _is_lowered(word: str, value: str) -> bool:
    return word.isalpha() and word.islower() and word != value
