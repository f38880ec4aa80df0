"""The word-vector metrics of Liu et al. (2016), with HRG's best of several samples (Eq. 15)."""

from collections import Counter
from collections.abc import Iterable
from typing import ClassVar

import datasets
import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.extmath import randomized_svd

from ..retrieval import CaseBank
from ..text.vectors import Vectors, read_vectors
from .drafting import Draft
from .metrics import TEXT, Metric, terms_of

_NAMES = ("greedy_matching", "embedding_average", "vector_extrema")
_SIZE, _MAX_WORDS, _WINDOW = 100, 10_000, 20


class EmbeddingSimilarity(Metric):
    """Greedy matching, embedding average and vector extrema, each for its best sample.

    `predictions` holds a list of samples for each reference. A word without a vector is left out,
    and a text with no other words scores 0.
    """

    FEATURES: ClassVar[dict[str, object]] = {"predictions": datasets.List(TEXT), "references": TEXT}

    def _compute(
        self, predictions: list[list[str]], references: list[str], vectors: Vectors
    ) -> dict[str, float]:
        best = [best_similarities(*p, vectors) for p in zip(predictions, references, strict=True)]
        return dict(zip(_NAMES, np.mean(best, 0).tolist(), strict=True))


def best_similarities(samples: list[str], reference: str, vectors: Vectors) -> list[float]:
    def matrix(text: str) -> np.ndarray:
        return np.array([vectors[term] for term in terms_of(text) if term in vectors])

    truth = matrix(reference)
    return (100 * np.max([_similarities(matrix(text), truth) for text in set(samples)], 0)).tolist()


def _similarities(a: np.ndarray, b: np.ndarray) -> tuple[float, float, float]:
    if not (len(a) and len(b)):
        return 0, 0, 0
    cosines = _unit(a) @ _unit(b).T
    return (
        (cosines.max(0).mean() + cosines.max(1).mean()) / 2,
        float(_unit(a.sum(0)) @ _unit(b.sum(0))),
        float(_unit(_extrema(a)) @ _unit(_extrema(b))),
    )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def _extrema(words: np.ndarray) -> np.ndarray:
    highest, lowest = words.max(0), words.min(0)
    return np.where(highest >= -lowest, highest, lowest)


def vectors_for(drafts: Iterable[Draft], bank: CaseBank, file: str | None = None) -> Vectors:
    """The vectors to score `drafts` with: those in `file`, or else learnt from the bank's text."""
    if file is None:
        return learn_vectors(turn.content for dialogue in bank.dialogues for turn in dialogue.turns)
    texts = (text for d in drafts for text in (d.example.reply.content, d.nearest, *d.samples))
    return read_vectors(file, {term for text in texts for term in terms_of(text)})


def learn_vectors(texts: Iterable[str]) -> Vectors:
    """Learn vectors independently of any model, by an SVD of co-occurrence (positive PMI)."""
    sentences = [terms_of(text) for text in sorted(set(texts))]
    counts = Counter(term for sentence in sentences for term in sentence)
    words = [word for word, _ in counts.most_common(_MAX_WORDS)]
    if not words:
        return {}
    windows = [s[i : i + _WINDOW] for s in sentences for i in range(0, len(s), _WINDOW)]
    holds = CountVectorizer(analyzer=list, vocabulary=words, binary=True).transform(windows)
    together = sparse.coo_array(holds.T @ holds, dtype=np.float64)
    totals = together.sum(1)
    expected = totals[together.row] * totals[together.col] / totals.sum()
    together.data = np.log(together.data / expected).clip(0)
    left, singular, _ = randomized_svd(together.tocsr(), min(_SIZE, len(words)), random_state=0)
    return dict(zip(words, left * singular**0.5, strict=True))
