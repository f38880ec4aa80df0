"""Tells the company's standing terms, as in "within 5 days", from one case's own specifics."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from ..dialogue import Turn
from ..text import Blank, Span, Text
from ..text.specifics import find_specifics, parts_of, stated_in

_MANY, _ALWAYS, _FEW_VALUES = 11, 0.8, 3
_FRAMES = ((1, 1), (4, 0), (2, 2), (0, 4))  # numbers of words before and after
_REACH = 4
_is_a_limit = regex.compile(
    r"(?:within|up to|allow|at least|takes?(?: about| around)?|innerhalb von|sous|plazo de) $"
).search


class Specific(NamedTuple):
    span: Span
    before: list[str]
    text: str
    after: list[str]

    @property
    def key(self) -> str:
        """With a word on each side, since "5 days" may be a term where "5 bags" is none."""
        return " ".join([*self.before[-1:], self.text, *self.after[:1]])

    @property
    def is_a_limit(self) -> bool:
        return bool(_is_a_limit(" ".join([*self.before, ""])))

    @property
    def frames(self) -> list[tuple[str, ...]]:
        """The words around it, the nearest two first."""
        after = [word.removesuffix("s") for word in self.after]  # or "1 bag" could never vary
        around = ((*self.before[::-1][:left], "_", *after[:right]) for left, right in _FRAMES)
        return list(around)


# An agent's specifics by their keys, each with whether nobody else had stated it.
Said = dict[str, tuple[Specific, bool]]


def specifics_in(text: Text) -> Iterator[Specific]:
    for first, last, blank in find_specifics(text.string):
        start, end = text.words_at(first, last)
        before, after = (
            [text.words[place].strip(" ").lower() for place in places]
            for places in (
                text.visible(max(0, start - 2 * _REACH), start)[-_REACH:],
                text.visible(end, end + 2 * _REACH)[:_REACH],
            )
        )
        yield Specific(Span(start, end, blank), before, text.between(start, end).lower(), after)


def is_stated(specific: str, texts: Iterable[str]) -> bool:
    """Whether one sentence of the `texts` holds all its parts."""
    parts = parts_of(specific)
    return any(parts <= sentence for text in texts for sentence in stated_in(text))


def learn_terms(said: Iterable[tuple[Said, int]], least: int) -> list[str]:
    """The keys of the specifics that agents bring up themselves, and that never vary.

    Args:
        said: What each customer was told, with how many customers that one stands for.
        least: The fewest customers that a term needs.
    """
    values: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    unprompted: dict[str, list[tuple[Specific, int]]] = defaultdict(list)
    for specifics, weight in said:
        for specific, is_new in specifics.values():
            for frame in specific.frames:
                values[frame][specific.text] += weight
            if is_new:
                unprompted[specific.key].append((specific, weight))

    def is_fixed(specific: Specific) -> bool:
        phrases = [values[frame] for frame in specific.frames if sum(map(str.isalpha, frame)) >= 2]
        if specific.is_a_limit:  # a company changes those now and then
            return any(len(counts) <= _FEW_VALUES for counts in phrases)
        return any(c[specific.text] >= max(least, _ALWAYS * c.total()) for c in phrases)

    def is_term(uses: list[tuple[Specific, int]]) -> bool:
        first, count = uses[0][0], sum(weight for _, weight in uses)
        fixed = sum(weight for specific, weight in uses if is_fixed(specific))
        # In much data, some long phrase keeps its value a few times by chance.
        near = values[first.frames[0]]
        is_usual = first.is_a_limit or 2 * near[first.text] > near.total()
        return fixed >= (least if is_usual else max(least, _MANY)) and 2 * fixed > count

    return sorted(key for key, uses in unprompted.items() if is_term(uses))


def possible_terms(said: Sequence[Said]) -> set[str]:
    """The keys of those that could yet turn out to be terms, since nothing here shows them vary."""
    values = defaultdict(set)
    every = [pair for specifics in said for pair in specifics.values()]
    for specific, _ in every:
        values[specific.frames[0]].add(specific.text)
    return {
        specific.key
        for specific, is_new in every
        if is_new and specific.span.blank != Blank.DATE and len(values[specific.frames[0]]) == 1
    }


def said_in(turns: Sequence[Turn], reply_role: str) -> Said:
    found: Said = {}
    told: set[str] = set()
    for turn in turns:
        if turn.role != reply_role:
            told.update(*stated_in(turn.content))
        elif any(find_specifics(turn.content)):
            for specific in specifics_in(Text.of(turn.content)):
                found.setdefault(specific.key, (specific, not parts_of(specific.text) <= told))
    return found
