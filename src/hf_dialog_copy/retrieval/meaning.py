"""Cases as a sentence encoder sees them, and a mapping from situations to replies."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from ..dialogue import Example
from ..store.arrays import Arrays
from ..utils.arrays import matmul
from .encoder import SentenceEncoder
from .retriever import Context

_TURNS, _CHARACTERS = 3, 300
_RIDGE = 3.0
_FITTED = "meaning.mapping", "meaning.centre"
_ARRAYS = "meaning.questions", "meaning.replies", "meaning.expected"


class Meaning(NamedTuple):
    """N cases, as unit vectors of size E."""

    mapping: np.ndarray  # [3 E + 1, E] from the last turns to the reply, with an intercept
    centre: np.ndarray  # [E] the mean reply
    questions: np.ndarray  # [N, E] the turn before each reply
    replies: np.ndarray  # [N, E] less the centre
    expected: np.ndarray  # [N, E] the reply that the mapping expects in each case

    @classmethod
    def fit(cls, cases: Sequence[Example], encoder: SentenceEncoder) -> Self:
        """Learn the mapping by ridge regression."""
        situations, replies = _vectors(cases, encoder)
        mean, centre = situations.mean(0), replies.mean(0)
        inputs = situations - mean
        gram = inputs.T @ inputs + _RIDGE * np.eye(len(mean), dtype=np.float32)
        weights = np.linalg.solve(gram, inputs.T @ (replies - centre))
        mapping = np.vstack([weights, -mean @ weights])
        return cls(mapping, centre, *_rows(situations, replies, mapping, centre))

    @property
    def arrays(self) -> Arrays:
        return dict(zip(_ARRAYS, (self.questions, self.replies, self.expected), strict=True))

    def arrays_of(self, cases: Sequence[Example], encoder: SentenceEncoder) -> Arrays:
        rows = _rows(*_vectors(cases, encoder), self.mapping, self.centre)
        return dict(zip(_ARRAYS, rows, strict=True))

    def with_cases(self, arrays: Arrays) -> Self:
        return type(self)(self.mapping, self.centre, *(arrays[name] for name in _ARRAYS))

    def save(self, file: Path) -> None:
        """What was fitted. The rest belongs to the cases."""
        save_file(dict(zip(_FITTED, map(np.ascontiguousarray, self[:2]), strict=True)), file)

    @classmethod
    def load(cls, file: Path) -> Self:
        """As yet with no cases."""
        with safe_open(file, "numpy") as saved:
            mapping, centre = map(saved.get_tensor, _FITTED)
        return cls(mapping, centre, *[np.zeros((0, len(centre)), np.float32)] * len(_ARRAYS))

    def cosines(self, context: Context, encoder: SentenceEncoder) -> list[np.ndarray]:
        """[N] for each of the three tables, its rows' cosines with this conversation's vector."""
        turns = encoder(_latest_first(context))
        expected = _expected(turns.flatten(), self.mapping)
        return list(
            map(
                matmul,
                (self.questions, self.replies, self.expected),
                (turns[0], expected, expected),
            )
        )


def _latest_first(context: Context) -> list[str]:
    texts = [turn.content[-_CHARACTERS:] for turn in reversed(context[-_TURNS:])]
    return texts + [""] * (_TURNS - len(texts))


def _vectors(cases: Sequence[Example], encoder: SentenceEncoder) -> tuple[np.ndarray, np.ndarray]:
    """[N, 3 E] situations and [N, E] replies."""
    texts = [
        text
        for case in cases
        for text in (case.reply.content[-_CHARACTERS:], *_latest_first(case.context(_TURNS)))
    ]
    vectors = encoder.encode_all(texts).reshape(len(cases), 1 + _TURNS, -1)
    return vectors[:, 1:].reshape(len(cases), -1), vectors[:, 0]


def _rows(
    situations: np.ndarray, replies: np.ndarray, mapping: np.ndarray, centre: np.ndarray
) -> list[np.ndarray]:
    questions = situations[:, : len(centre)].copy()
    return [questions, unit(replies - centre), _expected(situations, mapping)]


def _expected(situations: np.ndarray, mapping: np.ndarray) -> np.ndarray:
    return unit(matmul(situations, mapping[:-1]) + mapping[-1])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-6)
