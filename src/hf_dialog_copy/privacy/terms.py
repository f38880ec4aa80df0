"""Tells the company's standing terms, as in "within 5 days", from one case's own specifics."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from ..dialogue import Dialogue, examples_of
from ..dialogue.duplicates import conversations, customers_in
from ..text import Blank, Span, Text
from ..text.specifics import find_specifics, parts_of, stated_in

_SEVERAL, _MANY, _ALWAYS = 3, 11, 0.8
_FRAMES = ((1, 1), (4, 0), (2, 2), (0, 4))  # numbers of words before and after
_REACH = 4
_is_a_limit = regex.compile(
    r"(?:within|up to|allow|at least|takes?(?: about| around)?|innerhalb von|sous|plazo de) $"
).search
_is_of_one_case = regex.compile(r"(?ri)\b(?:your?|it|i)\b[^.!?\n]*\Z|[您你][^。！？]*\Z").match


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
    def frames(self) -> list[tuple[str, ...]]:
        """The words around it, the nearest two first."""
        after = [word.removesuffix("s") for word in self.after]  # or "1 bag" could never vary
        around = ((*self.before[::-1][:left], "_", *after[:right]) for left, right in _FRAMES)
        return list(around)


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


def learn_terms(dialogues: Sequence[Dialogue], reply_role: str) -> list[str]:
    """The keys of the specifics that agents bring up themselves, and that never vary."""
    values: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    unprompted: dict[str, list[tuple[Specific, int]]] = defaultdict(list)
    for group in conversations(dialogues):
        weight = customers_in(group)
        for specific, is_new in _said(max(group, key=lambda d: len(d.turns)), reply_role):
            for frame in specific.frames:
                values[frame][specific.text] += weight
            if is_new:
                unprompted[specific.key].append((specific, weight))

    def is_fixed(specific: Specific) -> bool:
        least = 1 if _is_a_limit(" ".join([*specific.before, ""])) else _SEVERAL
        phrases = (frame for frame in specific.frames if sum(map(str.isalpha, frame)) >= 2)
        counts = ((values[frame][specific.text], values[frame].total()) for frame in phrases)
        return any(count >= max(least, _ALWAYS * total) for count, total in counts)

    def is_term(uses: list[tuple[Specific, int]]) -> bool:
        fixed = sum(weight for specific, weight in uses if is_fixed(specific))
        # In much data, some long phrase keeps its value three times by chance.
        first = uses[0][0]
        near = values[first.frames[0]]
        least = _SEVERAL if 2 * near[first.text] > near.total() else _MANY
        is_enough = fixed >= least or _is_a_limit(" ".join([*first.before, ""]))
        return bool(is_enough) and 2 * fixed > sum(weight for _, weight in uses)

    return sorted(key for key, uses in unprompted.items() if is_term(uses))


def stated_terms(
    dialogues: Sequence[Dialogue], reply_role: str, known: Callable[[], Sequence[str]]
) -> list[str]:
    """Those of a few replies that were added on purpose, such as "A voucher now lasts two years".

    Args:
        known: Gives the bank's replies. A blank there shows that a phrase's value varies.
    """
    replies = (example.reply.content for d in dialogues for example in examples_of(d, reply_role))
    terms = []
    for text in map(Text.of, replies):
        for specific in specifics_in(text):
            start, _, blank = specific.span
            is_general = blank != Blank.DATE and not _is_of_one_case(text.between(0, start))
            phrase = " ".join([*specific.before[-2:], blank.strip()])
            if is_general and not any(blank in r and phrase in r.lower() for r in known()):
                terms.append(specific.key)
    return terms


def _said(dialogue: Dialogue, reply_role: str) -> Iterable[tuple[Specific, bool]]:
    """The agent's specifics, each once, and whether nobody else had stated it."""
    found: dict[str, tuple[Specific, bool]] = {}
    told: set[str] = set()
    for turn in dialogue.turns:
        if turn.role != reply_role:
            told.update(*stated_in(turn.content))
        elif any(find_specifics(turn.content)):
            for specific in specifics_in(Text.of(turn.content)):
                found.setdefault(specific.key, (specific, not parts_of(specific.text) <= told))
    return found.values()
