"""A text as numbered words, so that other packages can point at words without splitting any."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

from .blanks import is_blank
from .words import GLUE, join_words, split_words

_SPACES = " \t\xa0\u2007\u2009\u202f\u3000"  # pasted numbers often hold no-break ones
_AS_SPACES = str.maketrans(_SPACES, " " * len(_SPACES))
_INVISIBLE = {GLUE, *_SPACES}


class Span(NamedTuple):
    """Private words of a turn."""

    start: int
    end: int
    blank: str


class Text:
    """Words as `split_words` gives them, and the string that they spell."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words

    @classmethod
    def of(cls, content: str) -> Self:
        return cls(split_words(content))

    @cached_property
    def pieces(self) -> Sequence[str]:
        """Each word as it is shown."""
        if GLUE not in self.words:
            return self.words
        return [
            "" if word == GLUE else word.removeprefix(" ") if before == GLUE else word
            for before, word in zip(["", *self.words], self.words, strict=False)
        ]

    def shown(self) -> Sequence[str]:
        """The `pieces` of a whole text, whose first word has no space before it."""
        return Text([GLUE, *self.words]).pieces[1:]

    @cached_property
    def string(self) -> str:
        return "".join(self.pieces).translate(_AS_SPACES)

    def visible(self, start: int = 0, end: int | None = None) -> list[int]:
        """The positions of the words that are more than spacing."""
        return [n for n, word in enumerate(self.words[start:end], start) if word not in _INVISIBLE]

    def blanks(self) -> list[Span]:
        """Where it already holds blanks."""
        return [Span(n, n + 1, f" {w.strip()}") for n, w in enumerate(self.words) if is_blank(w)]

    def spaced(self, places: Container[int]) -> tuple[list[str], list[int]]:
        """Its words as if those at the `places` were words of letters, and where each is then."""
        words, moved = list[str](), []
        for place, word in enumerate(self.words):
            is_joined = place in places and not word.startswith(" ")
            words += [GLUE, f" {word}"] if is_joined else [word]
            moved.append(len(words) - 1)
        return words, moved

    def blanked(self, spans: Sequence[Span]) -> str:
        """The text with each span's blank in place of its words."""
        words = list(self.words)
        for start, end, blank in reversed(spans):
            words[start:end] = [blank if words[start].startswith(" ") else blank.strip()]
        return join_words(words)

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(map(len, self.pieces)))

    def words_at(self, start: int, end: int) -> tuple[int, int]:
        """The whole words that hold these characters of the string."""
        return bisect_right(self._ends, start), bisect_left(self._ends, end) + 1

    def between(self, start: int, end: int) -> str:
        """These words as they were typed, but with plain spaces."""
        return "".join(self.pieces[max(0, start) : end]).translate(_AS_SPACES).strip()
