"""The default back end: BM25 in this process, through bm25s."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import bm25s
import numpy as np

from .retriever import Context, Excluded, Retriever
from .terms import FIELD_WEIGHTS, field_of, query_of

logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG on import

_ANY = "*"  # a term that every case has, since bm25s cannot index an empty document
# A word in more cases than this names no topic, and would only slow the search.
_TOPIC_SHARE, _TOPIC_COUNT = 0.2, 100


class BM25Retriever(Retriever):
    name = "bm25"
    scans_every_case = True

    def __init__(self, indexes: dict[str, bm25s.BM25]) -> None:
        self.indexes = indexes

    @classmethod
    def build(cls, contexts: Sequence[Context], encoder: str | None = None) -> Self:
        return cls({field: _index(contexts, field) for field in FIELD_WEIGHTS})

    def search(
        self, contexts: Sequence[Context], count: int, excluded: Sequence[Excluded]
    ) -> list[list[int]]:
        return [self._best(c, count, e) for c, e in zip(contexts, excluded, strict=True)]

    def _best(self, context: Context, count: int, excluded: Excluded) -> list[int]:
        parts = [
            FIELD_WEIGHTS[field] * self.indexes[field].get_scores_from_ids(ids)
            for field, terms in query_of(context).items()
            if (ids := self.indexes[field].get_tokens_ids(terms))
        ]
        if not parts:
            return []
        scores = sum(parts[1:], parts[0])
        for cases in excluded:
            scores[cases.start : cases.stop] = 0
        place = max(0, len(scores) - count)
        best = np.flatnonzero(scores >= max(np.partition(scores, place)[place], 1e-30))
        return best[np.argsort(-scores[best], kind="stable")[:count]].tolist()

    def save(self, folder: Path) -> None:
        for field, index in self.indexes.items():
            index.save(folder / field, show_progress=False)

    @classmethod
    def load(cls, folder: Path, contexts: Sequence[Context]) -> Self:
        return cls({f: bm25s.BM25.load(folder / f, show_progress=False) for f in FIELD_WEIGHTS})


def _index(contexts: Sequence[Context], field: str) -> bm25s.BM25:
    numbers = {_ANY: 0}  # numbered here because bm25s's own order changes from run to run
    documents = [
        [0, *(numbers.setdefault(term, len(numbers)) for term in field_of(context, field))]
        for context in contexts
    ]
    if field == "topic":
        limit = max(_TOPIC_COUNT, _TOPIC_SHARE * len(documents))
        common = {term for term, n in Counter(chain(*documents)).items() if term and n > limit}
        for document in documents:
            document[:] = [term for term in document if term not in common]
    index = bm25s.BM25(csc_backend="scipy")
    index.index((documents or [[0]], numbers), create_empty_token=False, show_progress=False)
    return index
