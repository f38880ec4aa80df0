"""Which of a search's candidates a model reads."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..dialogue import Example
from ..words import split_words

_BITS, _CHARACTERS = 1024, 600


@lru_cache(maxsize=131_072)
def _signature(reply: str) -> bytes:
    """A bit for each word and each pair of words."""
    words = list(map(str.encode, split_words(reply[:_CHARACTERS].casefold())))
    hashes = list(map(zlib.crc32, words))
    hashes += list(map(zlib.crc32, words[1:], hashes))
    return sum({1 << (number % _BITS) for number in hashes}).to_bytes(_BITS // 8)


def overlaps(cases: Sequence[Example]) -> np.ndarray:
    """[N, N] how much wording each two replies share, from 0 to 1."""
    joined = b"".join([_signature(case.reply.content) for case in cases])
    signatures = np.frombuffer(joined, np.uint64).reshape(len(cases), -1).T.copy()
    shared = np.bitwise_count(signatures[:, :, None] & signatures[:, None]).sum(0, np.uint16)
    sizes = shared.diagonal()
    return 2 * shared / np.maximum(1, sizes[:, None] + sizes)


def varied(candidates: Sequence[Example], count: int) -> list[Example]:
    """The best match, and then the replies that best stand for the candidates not yet covered."""
    if len(candidates) <= count or count <= 1:
        return list(candidates[:count])
    covered, chosen = overlaps(candidates), [0]
    while len(chosen) < count:
        covered = np.maximum(covered, covered[chosen[-1]])  # row n: if n were chosen too
        coverage = covered.sum(1)
        coverage[chosen] = -1
        chosen.append(int(coverage.argmax()))
    return [candidates[place] for place in chosen]
