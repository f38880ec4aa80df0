"""A bank's cases in the forms that ranking compares: wording, meaning and the model's states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from ..dialogue import Example
from ..utils.arrays import matmul
from .encoder import SentenceEncoder
from .meaning import Meaning, unit
from .suffixes import Suffixes
from .wording import Wording

_TEXTS: dict[str, Any] = {"questions": Wording, "replies": Wording, "suffixes": Suffixes}


@dataclass(frozen=True, eq=False)
class Views:
    """
    Args:
        questions: The turn before each reply.
        states: [N, H] the decoder's state before each reply. After an edit, the rows of the
            added cases are missing until the model supplies them.
        acts: [N] each reply's place in `config.acts`. The model supplies these too.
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

    def edited(
        self, kept: Sequence[int], added: Sequence[Example], encoder: SentenceEncoder | None
    ) -> Self:
        questions, replies = _texts(added)
        by_model = self.states, self.acts
        return type(self)(
            self.questions.edited(kept, questions),
            self.replies.edited(kept, replies),
            self.suffixes.edited(kept, replies),
            self.meaning.edited(kept, added, encoder) if self.meaning and encoder else None,
            *(None if t is None else t[[case for case in kept if case < len(t)]] for t in by_model),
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

    def save(self, file: Path) -> None:
        parts = {name: vars(getattr(self, name)) for name in _TEXTS}
        arrays = {f"{name}.{k}": parts[name][k] for name in parts for k in ("words", "lengths")}
        if self.meaning:
            arrays |= {f"meaning.{name}": rows for name, rows in self.meaning._asdict().items()}
        by_model = {"states": self.states, "acts": self.acts}
        arrays |= {name: table for name, table in by_model.items() if table is not None}
        save_file({name: np.ascontiguousarray(rows) for name, rows in arrays.items()}, file)

    @classmethod
    def load(cls, file: Path) -> Self:
        arrays = load_file(file)
        questions, replies, suffixes = (
            kind(arrays[f"{n}.words"], arrays[f"{n}.lengths"]) for n, kind in _TEXTS.items()
        )
        meaning = [arrays[key] for name in Meaning._fields if (key := f"meaning.{name}") in arrays]
        return cls(
            questions,
            replies,
            suffixes,
            Meaning(*meaning) if meaning else None,
            arrays.get("states"),
            arrays.get("acts"),
        )


def _texts(cases: Sequence[Example]) -> tuple[list[str], list[str]]:
    return [case.context(1)[0].content for case in cases], [case.reply.content for case in cases]
