"""Cases as a sentence encoder sees them, and a mapping from situations to replies."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..dialogue import Example
from ..utils.arrays import matmul
from .encoder import SentenceEncoder
from .retriever import Context

_TURNS, _CHARACTERS = 3, 300
_RIDGE = 3.0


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

    def edited(
        self, kept: Sequence[int], added: Sequence[Example], encoder: SentenceEncoder
    ) -> Self:
        rows = [table[kept] for table in (self.questions, self.replies, self.expected)]
        if added:
            new = _rows(*_vectors(added, encoder), self.mapping, self.centre)
            rows = list(map(np.concatenate, zip(rows, new, strict=True)))
        return type(self)(self.mapping, self.centre, *rows)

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
