"""Compares a conversation's records with each case's, by the names of their fields."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..dialogue import Example, Turn
from ..text import Text, field_in
from ..text.records import fields_of
from .retriever import Context

Names = frozenset[str]


class CaseFields:
    def __init__(self, cases: Sequence[Example]) -> None:
        self._looked_up = _Sets(_latest_names(case.context(1)[0]) for case in cases)
        self._quoted = _Sets(_quoted_in(case.reply.content) for case in cases)

    def features(self, context: Context, are_usual: bool) -> dict[str, np.ndarray]:
        """Unless records `are_usual` in the bank, the few cases with one must not win by that."""
        latest = _latest_names(context[-1])
        held = {f.name for turn in context for r in turn.records for f in fields_of(r) if f.value}
        unfilled = {"unfilled": self._quoted.map(lambda names: bool(names - held))}
        if not are_usual:
            return unfilled
        return unfilled | {
            "record": self._looked_up.map(lambda names: _jaccard(names, latest)),
            "quotes": self._quoted.map(lambda names: bool(names & latest)),
        }


class _Sets:
    """A set for each case. Few of them differ, so each is compared only once."""

    def __init__(self, sets: Iterable[Names]) -> None:
        self._distinct: dict[Names, int] = {}
        self._numbers = np.array([self._distinct.setdefault(s, len(self._distinct)) for s in sets])

    def map(self, function: Callable[[Names], float]) -> np.ndarray:
        return np.array(list(map(function, self._distinct)), np.float32)[self._numbers]


def _latest_names(turn: Turn) -> Names:
    return frozenset(field.name for record in turn.records[-1:] for field in fields_of(record))


def _quoted_in(reply: str) -> Names:
    return frozenset(filter(None, map(field_in, Text.of(reply).words if "{{" in reply else ())))


def _jaccard(one: Names, other: Names) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if one or other else 1.0
