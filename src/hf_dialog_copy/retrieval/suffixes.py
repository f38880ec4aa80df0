"""What followed a run of words anywhere in the bank, as in infini-gram (Liu et al., 2024).

This is a suffix array of limited depth. Each place's key packs the hashes of the words before it,
the nearest first, so one sort orders all the places, and any run is one range of them.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..text.similarity import exact_hashes
from .wording import HashedTexts

_BITS = (14, 12, 9, 8, 6, 5, 5, 5)  # of each earlier word's hash
_DEPTHS = (8, 4, 2)  # each gets its own sample, or short matches would crowd out long ones
_SAMPLE = 192


class Matches(NamedTuple):
    """M places in the bank."""

    words: np.ndarray  # the hash of the word there
    lengths: np.ndarray  # of the run that leads up to it
    cases: np.ndarray
    log_counts: np.ndarray  # of the places that each stands for


class Suffixes(HashedTexts):
    hashes_of = staticmethod(exact_hashes)

    def matches(self, run: Sequence[int], longest: int) -> Matches:
        """The places that at least the last two words of the `run` of hashes lead up to."""
        (keys, places, starts), last = self._index, np.array(run[-longest:][::-1], np.uint32)
        key, parts, deeper = int(_keys(last[: len(_BITS)][::-1])[-1]), [], longest + 1
        for depth in (depth for depth in _DEPTHS if depth <= len(last)):
            free = (1 << sum(_BITS[depth:])) - 1
            low = keys.searchsorted(np.uint64(key & ~free))
            high = keys.searchsorted(np.uint64(key | free), "right")
            stride = 1 + int(high - low) // _SAMPLE
            found = places[low:high:stride]
            # Keys can collide, so the words themselves are compared.
            is_same = self.words.take(found[:, None] - np.arange(len(last)), mode="clip") == last
            lengths = is_same.cumprod(1).sum(1)
            kept, deeper = (lengths >= depth) & (lengths < deeper), depth
            parts.append((found[kept], lengths[kept], np.full(kept.sum(), np.log(stride))))
        found, lengths, log_counts = (
            np.concatenate([p[n] for p in parts] or [[]]) for n in range(3)
        )
        found = found.astype(int)
        cases = starts.searchsorted(found, "right") - 1
        return Matches(
            self.words.take(found + 1, mode="clip"), lengths.astype(int), cases, log_counts
        )

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The keys in order, the place of each one's last word, and where each text starts."""
        keys = _keys(self.words)
        places = keys.argsort().astype(np.int32)
        return keys[places], places, self.lengths.cumsum() - self.lengths


def _keys(words: np.ndarray) -> np.ndarray:
    """For each place, its word and the seven before it in 64 bits."""
    keys = np.zeros(len(words), np.uint64)
    for back, bits in enumerate(_BITS):
        keys <<= np.uint64(bits)
        keys[back:] |= words[: max(0, len(words) - back)] >> np.uint32(32 - bits)
    return keys
