"""Scores with 95% intervals, by resampling whole dialogues."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sacrebleu import BLEU

_RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    resampled: np.ndarray

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return low, high

    def minus(self, other: "Estimate") -> "Estimate":
        """Paired: both were scored on the same resamples."""
        return Estimate(self.value - other.value, self.resampled - other.resampled)


class Bootstrap:
    def __init__(self, dialogues: Sequence[int], is_counted: Sequence[bool]) -> None:
        """For each example: the number of its dialogue, and whether it counts."""
        self.is_counted = np.array(is_counted)
        numbers, self.owners = np.unique(np.array(dialogues)[self.is_counted], return_inverse=True)
        count = len(numbers)
        drawn = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
        self.weights = np.vstack([np.ones(count), drawn])

    def estimate(self, metric: str, parts: list[list[float]]) -> Estimate:
        by_dialogue = np.zeros((self.weights.shape[1], len(parts[0])))
        np.add.at(by_dialogue, self.owners, np.array(parts, float)[self.is_counted])
        sums = self.weights @ by_dialogue
        if metric == "BLEU":
            scores = np.array([_bleu(*row) for row in sums.astype(int).tolist()])
        else:
            scores = sums[:, 0] / sums[:, 1].clip(min=1)
        return Estimate(scores[0], scores[1:])


def _bleu(length: int, reference_length: int, *counts: int) -> float:
    return BLEU.compute_bleu(
        list(counts[:4]), list(counts[4:]), length, reference_length, "exp"
    ).score
