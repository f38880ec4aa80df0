"""The default back end: BM25 in this process. bm25s weighs the terms, and SciPy adds them up."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import accumulate, chain, count, filterfalse
from pathlib import Path
from typing import Self

import bm25s
import numpy as np
import torch
from scipy import sparse

from .retriever import Context, Excluded, Retriever
from .terms import FIELD_WEIGHTS, fields_of, query_of

logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG on import

_ANY = "*"  # a term that every case has, since bm25s cannot index an empty document
# A word in more cases than this names no topic, and would only slow the search.
_TOPIC_SHARE, _TOPIC_COUNT = 0.2, 100
_LARGE, _SMALL_SHARE, _LENGTHS_SAMPLED = 2000, 0.5, 400
_SCORES_AT_ONCE = 2**18  # few enough to stay in the processor's cache


class BM25Retriever(Retriever):
    name = "bm25"

    def __init__(self, indexes: dict[str, bm25s.BM25]) -> None:
        self.indexes = indexes
        self._rows: dict[str, dict[str, int]] = {}  # of each field's terms in `_weights`
        blocks: list[sparse.csr_array] = []
        for field, index in indexes.items():
            first, saved = sum(block.shape[0] for block in blocks), index.scores
            self._rows[field] = {term: first + row for term, row in index.vocab_dict.items()}
            arrays = FIELD_WEIGHTS[field] * saved["data"], saved["indices"], saved["indptr"]
            blocks.append(sparse.csr_array(arrays, (len(arrays[2]) - 1, saved["num_docs"])))
        self._weights = sparse.vstack(blocks, "csr")  # [terms, cases]

    @classmethod
    def build(cls, contexts: Sequence[Context], encoder: str | None = None) -> Self:
        # Numbered here because bm25s's own order changes from run to run.
        numbers = {field: defaultdict(count(1).__next__, {_ANY: 0}) for field in FIELD_WEIGHTS}
        documents: dict[str, list[list[int]]] = {field: [] for field in FIELD_WEIGHTS}
        for context in contexts:
            for field, terms in fields_of(context).items():
                documents[field].append([0, *map(numbers[field].__getitem__, terms)])
        _drop_common_terms(documents["topic"])
        return cls({field: _index(documents.pop(field), dict(numbers[field])) for field in numbers})

    def edited(self, contexts: Sequence[Context], kept: Sequence[int]) -> Self:
        """A small edit of a large index reads only the added cases' text."""
        before = self._weights.shape[1]
        changes = before - 2 * len(kept) + len(contexts)
        if len(kept) < _LARGE or changes > _SMALL_SHARE * len(kept):
            return self.build(contexts)
        added = list(map(fields_of, contexts[len(kept) :]))
        sample = list(map(fields_of, contexts[: len(kept) : len(kept) // _LENGTHS_SAMPLED]))
        return type(self)(
            {
                field: _edited(
                    index, kept, *([its[field] for its in some] for some in (added, sample))
                )
                for field, index in self.indexes.items()
            }
        )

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
        rows = (map(self._rows[field].get, terms) for field, terms in query_of(context).items())
        return list(filter(None, chain.from_iterable(rows)))  # row 0 is _ANY's

    def _scores(self, queries: list[list[int]]) -> np.ndarray:
        """[queries, cases]. Each query's rows are laid end to end, and `toarray` sums repeats."""
        rows = self._weights[np.fromiter(chain.from_iterable(queries), np.int32)]
        ends = rows.indptr[[0, *accumulate(map(len, queries))]]
        shape = len(queries), rows.shape[1]
        return sparse.csr_array((rows.data, rows.indices, ends), shape).toarray()

    def save(self, folder: Path) -> None:
        for field, index in self.indexes.items():
            index.save(folder / field, show_progress=False)

    @classmethod
    def load(cls, folder: Path, contexts: Sequence[Context]) -> Self:
        return cls({f: bm25s.BM25.load(folder / f, show_progress=False) for f in FIELD_WEIGHTS})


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


def _drop_common_terms(documents: list[list[int]]) -> None:
    limit = max(_TOPIC_COUNT, _TOPIC_SHARE * len(documents))
    common = {term for term, n in Counter(chain(*documents)).items() if term and n > limit}
    for document in documents:
        document[:] = filterfalse(common.__contains__, document)


def _index(documents: list[list[int]], numbers: dict[str, int]) -> bm25s.BM25:
    index = bm25s.BM25(csc_backend="scipy")
    index.index((documents or [[0]], numbers), create_empty_token=False, show_progress=False)
    return index


def _edited(
    index: bm25s.BM25, kept: Sequence[int], added: list[list[str]], sample: list[list[str]]
) -> bm25s.BM25:
    """As if built anew, except that the mean length of a document is estimated from a `sample`."""
    saved, numbers = index.scores, dict(index.vocab_dict)
    counts = np.diff(saved["indptr"])
    frequencies = saved["data"] / _idf(counts, saved["num_docs"]).repeat(counts)
    old = sparse.csr_array(
        (frequencies, saved["indices"], saved["indptr"]), (len(counts), saved["num_docs"])
    )
    if len(kept) < old.shape[1]:
        old = old[:, kept]

    def numbered(terms: list[str]) -> list[int]:
        """A known term that no document has was dropped for being too common."""
        found = (numbers.setdefault(term, len(numbers)) for term in (_ANY, *terms))
        return [term for term in found if term >= len(counts) or counts[term]]

    mean = np.mean(
        [1 + sum(counts[numbers.get(term, 0)] > 0 for term in terms) for terms in sample]
    )
    documents = list(map(numbered, added))
    lengths = np.array(list(map(len, documents)), int)
    places = list(chain(*documents)), np.arange(len(added)).repeat(lengths)
    new = sparse.csr_array((np.ones(lengths.sum(), np.float32), places), (len(numbers), len(added)))
    new.data /= new.data + index.k1 * (1 - index.b + index.b * lengths[new.indices] / mean)
    old.resize(len(numbers), old.shape[1])
    table = sparse.hstack([old, new], "csr")

    # A removed case's words must leave the disk with it.
    is_kept = np.diff(table.indptr) > 0
    is_kept[: len(counts)] |= counts == 0
    table, renumbered = table if is_kept.all() else table[is_kept], (is_kept.cumsum() - 1).tolist()
    now, edited = np.diff(table.indptr), copy(index)
    edited.vocab_dict = {term: renumbered[n] for term, n in numbers.items() if is_kept[n]}
    data = table.data * _idf(now, table.shape[1]).repeat(now)
    edited.scores = {
        "data": data,
        "indices": table.indices,
        "indptr": table.indptr,
        "num_docs": table.shape[1],
    }
    return edited


def _idf(counts: np.ndarray, documents: int) -> np.ndarray:
    """Lucene's, which bm25s uses."""
    return np.log1p((documents - counts + 0.5) / (counts + 0.5)).astype(np.float32)
