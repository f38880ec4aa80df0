"""The default back end: BM25 in this process, through bm25s."""

import logging
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Self

import bm25s
import numpy as np

from ..words import Blank, split_words
from .retriever import Context

logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG on import

_CHARACTERS_PER_TURN = 400  # from its end
_ANY = "*"  # a term that every case has, since bm25s cannot index an empty document


@lru_cache(maxsize=65_536)
def _term(word: str, age: int) -> str | None:
    bare = word.strip().casefold()
    is_term = bare == "?" or (any(map(str.isalnum, bare)) and f" {bare}" != Blank.OMITTED)
    return f"{age}:{bare}" if is_term else None


def _terms(context: Context) -> list[str]:
    """The words of the last turns, each tagged with how many turns ago it was said."""
    return [
        term
        for age, turn in enumerate(reversed(context[-BM25Retriever.TURNS :]))
        for word in split_words(turn.content[-_CHARACTERS_PER_TURN:])
        if (term := _term(word, age))
    ]


class BM25Retriever:
    TURNS: ClassVar[int] = 2
    FILES: ClassVar[tuple[str, ...]] = (
        "data.csc.index.npy",
        "indices.csc.index.npy",
        "indptr.csc.index.npy",
        "vocab.index.json",
        "params.index.json",
    )

    def __init__(self, index: bm25s.BM25) -> None:
        self.index = index

    @classmethod
    def build(cls, contexts: Sequence[Context]) -> Self:
        numbers = {_ANY: 0}  # numbered here because bm25s's own order changes from run to run
        documents = [
            [0, *(numbers.setdefault(term, len(numbers)) for term in _terms(context))]
            for context in contexts
        ]
        index = bm25s.BM25(csc_backend="scipy")
        index.index((documents or [[0]], numbers), create_empty_token=False, show_progress=False)
        return cls(index)

    def search(self, context: Context, count: int, excluded: Collection[range]) -> list[int]:
        terms = self.index.get_tokens_ids(list(dict.fromkeys(_terms(context))))
        if not terms:
            return []
        scores = self.index.get_scores_from_ids(terms)
        for cases in excluded:
            scores[cases.start : cases.stop] = 0
        best = []
        for _ in range(count):  # for a few cases, faster than a partition, and stable on ties
            case = int(np.argmax(scores))
            if scores[case] <= 0:
                break
            best.append(case)
            scores[case] = 0
        return best

    def save(self, folder: Path) -> None:
        self.index.save(folder, show_progress=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(bm25s.BM25.load(folder, show_progress=False))
