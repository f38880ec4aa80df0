"""How much wording texts share."""

import zlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from .blanks import Blank, is_blank
from .words import bare_words, split_words

_CHARACTERS = 6000  # of a text that are compared
_LONGEST_NGRAM = 3


@lru_cache(maxsize=131_072)
def _hash(word: str) -> int:
    return zlib.crc32(word.casefold().replace("’", "'").encode())


def word_hashes(text: str) -> list[int]:
    """A number for each word, whatever its case.

    >>> word_hashes("Hi, hi")[0] == word_hashes("Hi, hi")[2]
    True
    """
    return list(map(_hash, bare_words(text[:_CHARACTERS])))


START_HASH, END_HASH = 1 << 31, 3 << 30


@lru_cache(maxsize=131_072)
def exact_hash(word: str) -> int:
    return zlib.crc32(word.encode())


def exact_hashes(text: str) -> list[int]:
    """A number for each word as a model writes it, between those of a start and an end."""
    return [START_HASH, *map(exact_hash, split_words(text[:_CHARACTERS])), END_HASH]


def _is_gap(word: str) -> bool:
    return word in Blank.TEXTS or is_blank(word)


@lru_cache(maxsize=32_768)
def ngrams_of(text: str) -> tuple[np.ndarray, int]:
    """A number for each n-gram, and how many of them hold no blank. Those come first."""
    bare = bare_words(text[:_CHARACTERS])
    words, blanks = list(map(_hash, bare)), {_hash(w) for w in bare if w[0] in "[{" and _is_gap(w)}
    counts = Counter(
        ngram
        for n in range(1, 1 + _LONGEST_NGRAM)
        for ngram in zip(*(words[start:] for start in range(n)), strict=False)
    )
    blanked = [ngram for ngram in counts if not blanks.isdisjoint(ngram)]
    ordered = [*(ngram for ngram in counts if blanks.isdisjoint(ngram)), *blanked]
    # A repeat gets a number of its own, so that saying a thing twice earns nothing.
    hashes = [hash((ngram, repeat)) for ngram in ordered for repeat in range(counts[ngram])]
    return np.array(hashes, np.int64), len(hashes) - sum(map(counts.__getitem__, blanked))


def overlaps(
    texts: Sequence[str], others: Sequence[str] | None = None, blanks_match: bool = True
) -> np.ndarray:
    """[texts, others] the F1 of each two texts' words, pairs and triples, from 0 to 1.

    Args:
        others: By default, the `texts` again.
        blanks_match: Whether a blank matches another. To a person who has to fill it, it does not.
    """
    ngrams = list(map(ngrams_of, [*texts, *(others or ())]))
    rows, columns = slice(len(texts)), slice(None if others is None else len(texts), None)
    sizes = np.array([len(hashes) for hashes, _ in ngrams])
    kept = [hashes if blanks_match else hashes[:unblanked] for hashes, unblanked in ngrams]
    distinct, numbers = np.unique(np.concatenate(kept), return_inverse=True)
    arrays = np.ones(len(numbers), np.float32), numbers, np.cumsum([0, *map(len, kept)])
    table = sparse.csr_array(arrays, (len(kept), len(distinct)))
    shared = (table[rows] @ table[columns].T).toarray()
    return 2 * shared / np.maximum(1, sizes[rows, None] + sizes[columns])
