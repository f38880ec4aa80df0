"""A bank's cases in the forms that ranking compares: wording, meaning and the model's states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..dialogue import Example
from ..store.arrays import Arrays
from ..utils.arrays import matmul
from .meaning import Meaning, unit
from .suffixes import Suffixes
from .wording import Wording

_TEXTS: dict[str, Any] = {"questions": Wording, "replies": Wording, "suffixes": Suffixes}


@dataclass(frozen=True, eq=False)
class Views:
    """
    Args:
        questions: The turn before each reply.
        states: [N, H] the decoder's state before each reply. The model supplies these.
        acts: [N] each reply's place in `config.acts`. These too.
    """

    questions: Wording
    replies: Wording
    suffixes: Suffixes  # of the replies
    meaning: Meaning | None = None
    states: np.ndarray | None = None
    acts: np.ndarray | None = None

    @classmethod
    def of(cls, cases: Sequence[Example]) -> Self:
        questions, replies = _texts(cases)
        return cls(Wording.of(questions), Wording.of(replies), Suffixes.of(replies))

    @property
    def arrays(self) -> Arrays:
        arrays = {k: v for name in _TEXTS for k, v in getattr(self, name).arrays(name).items()}
        arrays |= self.meaning.arrays if self.meaning else {}
        by_model = {"states": self.states, "acts": self.acts}
        return arrays | {name: rows for name, rows in by_model.items() if rows is not None}

    def with_cases(self, arrays: Arrays) -> Self:
        """Those of other cases, from their `arrays`."""
        questions, replies, suffixes = (kind.in_arrays(arrays, n) for n, kind in _TEXTS.items())
        meaning = self.meaning.with_cases(arrays) if self.meaning else None
        return type(self)(
            questions, replies, suffixes, meaning, *map(arrays.get, ("states", "acts"))
        )

    def state_cosines(self, state: np.ndarray) -> np.ndarray:
        """[N] after standardising each unit, since a few large ones would otherwise decide."""
        mean, spread, rows = self._standardised
        return matmul(rows, unit((state - mean) / spread))

    @cached_property
    def _standardised(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        assert self.states is not None
        states = self.states.astype(np.float32)
        mean, spread = states.mean(0), states.std(0) + 1e-3
        return mean, spread, unit((states - mean) / spread)


def _texts(cases: Sequence[Example]) -> tuple[list[str], list[str]]:
    return [case.context(1)[0].content for case in cases], [case.reply.content for case in cases]
