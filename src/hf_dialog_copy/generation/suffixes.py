"""The bank's continuations of a reply so far, in one prompt's ids."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..inputs.typed import WordTable
from ..retrieval.ranking import Neighbours

MAX_SUFFIX = 16
_FLOOR = -12.0  # for a case's log weight: a long match tells even in an unlike conversation


class SuffixLookup:
    def __init__(self, near: Neighbours, words: WordTable) -> None:
        self._suffixes, self._words = near.bank.views.suffixes, words
        # Added cases are favoured, so one of them could lead a completion through its own sentence.
        is_one_off = (near.bank.additions[0] > 0) & (near.bank.shared.shares < 1)
        self._log_weights = np.where(is_one_off, -np.inf, near.log_weights)

    def __call__(self, written: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
        """For M places, the next words' ids, the lengths matched and the log weights."""
        found = self._suffixes.matches(self._words.hashes_of(written, MAX_SUFFIX), MAX_SUFFIX)
        ids, log_weights = self._words.ids_of_hashes(found.words), self._log_weights[found.cases]
        kept = (ids > 0) & np.isfinite(log_weights)
        weights = (log_weights.clip(min=_FLOOR) + found.log_counts).astype(np.float32)
        return tuple(torch.from_numpy(part[kept]) for part in (ids, found.lengths, weights))  # type: ignore[return-value]
