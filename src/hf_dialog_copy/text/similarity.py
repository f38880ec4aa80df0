"""How much wording texts share."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .words import split_words

_BITS, _CHARACTERS = 1024, 600


@lru_cache(maxsize=131_072)
def _signature(text: str) -> bytes:
    """A bit for each word and each pair of words."""
    words = list(map(str.encode, split_words(text[:_CHARACTERS].casefold())))
    hashes = list(map(zlib.crc32, words))
    hashes += list(map(zlib.crc32, words[1:], hashes))
    return sum({1 << (number % _BITS) for number in hashes}).to_bytes(_BITS // 8)


def overlaps(texts: Sequence[str]) -> np.ndarray:
    """[N, N] how much wording each two texts share, from 0 to 1."""
    joined = b"".join(map(_signature, texts))
    signatures = np.frombuffer(joined, np.uint64).reshape(len(texts), -1).T.copy()
    shared = np.bitwise_count(signatures[:, :, None] & signatures[:, None]).sum(0, np.uint16)
    sizes = shared.diagonal()
    return 2 * shared / np.maximum(1, sizes[:, None] + sizes)
