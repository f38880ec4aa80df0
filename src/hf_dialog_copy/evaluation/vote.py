"""A peer that needs no training: of the 20 most similar cases' replies, the most typical."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from ..dialogue import Example
from ..retrieval.ranking import best_of
from ..retrieval.retriever import Excluded
from .metrics import terms_of

_VOTERS = 20
_TURN_WEIGHTS = (1.0, 0.7)  # the latest turn, and the one before


class Vote:
    def __init__(self, cases: Sequence[Example]) -> None:
        self.cases = cases
        self._turns = [
            TfidfVectorizer(analyzer=_ngrams, sublinear_tf=True).fit(_texts(cases, back))
            for back in range(len(_TURN_WEIGHTS))
        ]
        self._known = self._vectors(cases).T.tocsr()

    def replies(self, examples: Sequence[Example], excluded: Sequence[Excluded]) -> list[str]:
        return list(map(self._reply, self._vectors(examples), excluded))

    def _vectors(self, examples: Sequence[Example]) -> sparse.csr_matrix:
        parts = enumerate(zip(self._turns, _TURN_WEIGHTS, strict=True))
        return sparse.hstack([w * t.transform(_texts(examples, n)) for n, (t, w) in parts], "csr")

    def _reply(self, vector: sparse.csr_matrix, excluded: Excluded) -> str:
        scores = (vector @ self._known).toarray()[0]
        for cases in excluded:
            scores[cases.start : cases.stop] = -np.inf
        replies = [self.cases[n].reply.content for n in best_of(scores, _VOTERS)]
        sets = [set(_ngrams(reply)) for reply in replies]
        votes = [sum(len(a & b) / (len(a) + len(b)) for b in sets) for a in sets]
        return replies[int(np.argmax(votes))] if replies else ""


def _texts(examples: Sequence[Example], back: int) -> list[str]:
    return [
        x.dialogue.turns[x.position - 1 - back].content if back < x.position else ""
        for x in examples
    ]


def _ngrams(text: str) -> list[str]:
    words = terms_of(text)
    return [*words, *map(" ".join, pairwise(words))] or [""]
