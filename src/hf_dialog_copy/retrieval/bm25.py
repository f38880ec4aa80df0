"""The default back end: BM25 as Lucene has it, over hashed terms in a sparse matrix."""

from array import array
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import accumulate, chain
from typing import Self

import numpy as np
import pyarrow
import torch
from scipy import sparse

from ..store.arrays import Arrays
from ..text.similarity import exact_hash
from .retriever import Context, Excluded, Retriever
from .terms import FIELD_WEIGHTS, fields_of, query_of
from .wording import HashedTexts

_K1, _B = 1.5, 0.75
# A word in more cases than this names no topic, and would only slow the search.
_TOPIC_SHARE, _TOPIC_COUNT = 0.2, 100
_SCORES_AT_ONCE = 2**18  # few enough to stay in the processor's cache


class BM25Retriever(Retriever):
    name = "bm25"

    def __init__(self, arrays: Arrays) -> None:
        self._fields = {f: HashedTexts.in_arrays(arrays, f"bm25.{f}") for f in FIELD_WEIGHTS}
        self._rows: dict[str, dict[int, int]] = {}  # of each field's terms in `_weights`
        blocks: list[sparse.csr_array] = []
        for field, texts in self._fields.items():
            terms, weights = _weigh(texts, drops_common=field == "topic")
            first = sum(block.shape[0] for block in blocks)
            self._rows[field] = dict(zip(terms, range(first, first + len(terms)), strict=True))
            weights.data *= FIELD_WEIGHTS[field]
            blocks.append(weights)
        self._weights = sparse.vstack(blocks, "csr")  # [terms, cases]

    @classmethod
    def build(cls, contexts: Sequence[Context], encoder: str | None = None) -> Self:
        return cls(_hashed(contexts))

    @property
    def arrays(self) -> Arrays:
        return {n: a for f, its in self._fields.items() for n, a in its.arrays(f"bm25.{f}").items()}

    def arrays_of(self, contexts: Sequence[Context]) -> Arrays:
        return _hashed(contexts)

    def with_cases(self, arrays: Arrays, contexts: Callable[[], Sequence[Context]]) -> Self:
        return type(self)(arrays)

    def among(self, cases: Sequence[int]) -> Self:
        """An index that searches only these cases, numbered afresh. It is not for saving."""
        part = copy(self)
        part._weights = self._weights[:, cases]
        return part

    def search(
        self, contexts: Sequence[Context], count: int, excluded: Sequence[Excluded]
    ) -> list[list[int]]:
        queries = list(map(self._query, contexts))
        size = max(1, _SCORES_AT_ONCE // self._weights.shape[1])

        def best_from(start: int) -> list[list[int]]:
            scores = self._scores(queries[start : start + size])
            for row, ranges in zip(scores, excluded[start : start + size], strict=True):
                for cases in ranges:
                    row[cases.start : cases.stop] = 0
            return _best(scores, count)

        if len(queries) <= size:
            return best_from(0)
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return list(chain.from_iterable(pool.map(best_from, range(0, len(queries), size))))

    def _query(self, context: Context) -> list[int]:
        fields = query_of(context).items()
        rows = (
            self._rows[field].get(exact_hash(term)) for field, terms in fields for term in terms
        )
        return [row for row in rows if row is not None]

    def _scores(self, queries: list[list[int]]) -> np.ndarray:
        """[queries, cases]. Each query's rows are laid end to end, and `toarray` sums repeats."""
        rows = self._weights[np.fromiter(chain.from_iterable(queries), np.int32)]
        ends = rows.indptr[[0, *accumulate(map(len, queries))]]
        shape = len(queries), rows.shape[1]
        return sparse.csr_array((rows.data, rows.indices, ends), shape).toarray()


def _best(scores: np.ndarray, count: int) -> list[list[int]]:
    """The columns of each row's highest scores above 0. Of equals, the earlier comes first."""
    # Split each row into groups. At least `count` scores reach the `count`-th best of the groups'
    # maxima, and few others do, so only those need sorting.
    groups = min(scores.shape[1], 32 * count)
    whole = scores[:, : scores.shape[1] // groups * groups]
    peaks = np.sort(whole.reshape(len(scores), -1, groups).max(1))
    floors = peaks[:, -min(count, groups), None].clip(min=1e-30)
    rows, columns = np.divmod(np.flatnonzero(scores >= floors), scores.shape[1])
    columns = columns[np.lexsort((-scores[rows, columns], rows))]
    starts = rows.searchsorted(range(1, len(scores)))
    return [row[:count].tolist() for row in np.split(columns, starts)]


def _hashed(contexts: Sequence[Context]) -> Arrays:
    found = {field: (array("I"), array("i")) for field in FIELD_WEIGHTS}
    for context in contexts:
        for field, terms in fields_of(context).items():
            found[field][0].extend(map(exact_hash, terms))
            found[field][1].append(len(terms))
    texts = {field: HashedTexts(*map(np.array, both)) for field, both in found.items()}
    return {n: a for field in texts for n, a in texts[field].arrays(f"bm25.{field}").items()}


def _weigh(texts: HashedTexts, drops_common: bool) -> tuple[list[int], sparse.csr_array]:
    """The hashes of the terms, and [terms, cases] what each adds to a case's score."""
    numbered, cases = pyarrow.array(texts.words).dictionary_encode(), len(texts.lengths)
    ends = np.concatenate([[0], texts.lengths.cumsum()], dtype=np.int32)  # or searches are slower
    uses = np.ones(len(texts.words), np.float32), numbered.indices.to_numpy(), ends
    table = sparse.csr_array(uses, (cases, len(numbered.dictionary))).T.tocsr()
    table.sum_duplicates()
    terms, counts = numbered.dictionary.to_numpy(), np.diff(table.indptr)
    if drops_common:
        is_kept = counts <= max(_TOPIC_COUNT, _TOPIC_SHARE * cases)
        table, terms, counts = table[is_kept], terms[is_kept], counts[is_kept]
    lengths = 1 + table.sum(0)
    damping = _K1 * (1 - _B + _B * lengths * cases / max(1, lengths.sum(dtype=float)))
    idf = np.log1p((cases - counts + 0.5) / (counts + 0.5)).astype(np.float32)
    table.data *= idf.repeat(counts) / (table.data + damping.astype(np.float32)[table.indices])
    return terms.tolist(), table
