"""Many texts as hashed words, to compare one text's wording with all of theirs at once."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ..store.arrays import Arrays
from ..text.similarity import word_hashes

_BITS = 20  # of a term's number
_MIX = np.uint32(2_654_435_761)


@dataclass(frozen=True, eq=False)
class HashedTexts:
    hashes_of = staticmethod(word_hashes)

    words: np.ndarray  # [W] text after text
    lengths: np.ndarray  # [N]

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        words, lengths = array("I"), array("i")
        for hashes in map(cls.hashes_of, texts):
            words.extend(hashes)
            lengths.append(len(hashes))
        return cls(np.array(words, np.uint32), np.array(lengths, np.int32))

    @classmethod
    def in_arrays(cls, arrays: Arrays, name: str) -> Self:
        return cls(arrays[f"{name}.words"], arrays[f"{name}.lengths"])

    def arrays(self, name: str) -> Arrays:
        return {f"{name}.words": self.words, f"{name}.lengths": self.lengths}


class Wording(HashedTexts):
    def cosines(self, text: str) -> np.ndarray:
        """[N] the TF-IDF cosine of `text` with each."""
        return self.compared(text)[0]

    def compared(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """[N] the `cosines`, and [N] the share of each text's terms that `text` holds."""
        postings, idf, norms, sizes = self._index
        terms = np.unique(_terms(np.array(word_hashes(text), np.uint32)))
        weights = idf[terms] ** 2
        query = np.stack([weights / max(1e-6, weights.sum() ** 0.5), np.ones_like(weights)], 1)
        products = postings[terms].T @ query  # [N, 2]
        return products[:, 0] / norms, products[:, 1] / sizes

    @cached_property
    def _index(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray, np.ndarray]:
        """Which texts hold each term, each term's IDF, and each text's norm and size."""
        count = len(self.lengths)
        text = np.arange(count, dtype=np.int32).repeat(self.lengths)
        is_inside = np.concatenate([np.ones(len(text), bool), text[1:] == text[:-1]])
        places = _terms(self.words)[is_inside], np.concatenate([text, text[1:]])[is_inside]
        postings = sparse.csr_array(
            (np.ones(len(places[0]), np.float32), places), (2**_BITS, count)
        )
        postings.data[:] = 1  # repeats were summed
        idf = np.log((2 + count) / (1 + np.diff(postings.indptr))).astype(np.float32)
        norms, sizes = (postings.T @ np.stack([idf**2, np.ones_like(idf)], 1)).T.clip(min=1e-6)
        return postings, idf, norms**0.5, sizes


def _terms(words: np.ndarray) -> np.ndarray:
    """A number for each word, and then for each pair of neighbours."""
    mixed = words * _MIX
    return (np.concatenate([mixed, (mixed[:-1] + words[1:]) * _MIX]) >> 32 - _BITS).astype(np.int32)
