"""Chooses among the candidates by minimum Bayes risk, and says how sure the choice is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..text import Text
from ..text.similarity import overlaps
from ..utils.arrays import matmul
from .candidates import Pool

# The most wording that two suggestions may share, and whether one may echo another. A tier is
# tried only if those before it give too few.
_TIERS = ((0.5, False), (0.75, False), (0.75, True))
_LEAST_GAIN, _FLUENCY_WEIGHT, _WRITTEN_DISCOUNT = 0.02, 3, 0.8
_OFF_TOPIC_COST = 0.2
_SAMPLE_SHARE_IN_UPDATE = 0.25  # the network has never met a newly added answer


@dataclass(frozen=True)
class Choice:
    """The settings that training fits on the validation data. `config.choice` holds them.

    Args:
        sample_share: The weight of the model's samples among the references. Cases have the rest.
        margin: How much more agreement a draft needs to come before what a person wrote.
        slope, by_familiarity, intercept: Confidence as a line in agreement and familiarity.
        least_trust, least_familiarity: What a reliable suggestion needs.
        least_worth: What a completion needs to be offered, by its chance and its length.
    """

    sample_share: float = 0.4
    margin: float = 0.01
    slope: float = 0.9
    by_familiarity: float = 0.0
    intercept: float = 0.0
    least_trust: float = 0.12
    least_familiarity: float = 0.5
    least_worth: float = 0.3

    def weights(self, pool: Pool) -> np.ndarray:
        share = (
            min(self.sample_share, _SAMPLE_SHARE_IN_UPDATE) if pool.is_update else self.sample_share
        )
        return pool.reference_weights(share)

    def agreements(self, pool: Pool) -> np.ndarray:
        """[candidates] the wording that each is expected to share with the true reply."""
        # Overlap alone would favour nonsense made of the right words, so weigh it by likelihood.
        fluency = np.array([candidate.fluency for candidate in pool.candidates])
        return matmul(pool.overlaps, self.weights(pool)) * fluency ** (
            1 if pool.has_default else 0.25
        )

    def first(self, pool: Pool) -> int:
        if pool.has_default:
            return 0
        is_written = np.array([candidate.draft is not None for candidate in pool.candidates])
        on_topic = np.exp(-_OFF_TOPIC_COST * pool.off_topic)
        return int((self.agreements(pool) * on_topic - self.margin * is_written).argmax())

    def choose(self, pool: Pool, count: int) -> list[int]:
        """The best candidate, and then those that differ and cover references that it misses."""
        texts, chosen = [candidate.text for candidate in pool.candidates], [self.first(pool)]
        latest = [n for n, c in enumerate(pool.candidates) if c.case and c.case is pool.latest]
        chosen += [n for n in latest[: count - 1] if texts[n] != texts[chosen[0]]]
        table, weights = pool.overlaps, self.weights(pool)
        merit = np.array(
            [
                1 if c.case else _WRITTEN_DISCOUNT * c.fluency**_FLUENCY_WEIGHT
                for c in pool.candidates
            ]
        )
        for limit, may_echo in _TIERS:
            while len(chosen) < count:
                taken = [texts[n] for n in chosen]
                gains = (table - table[chosen].max(0)).clip(min=0) + _LEAST_GAIN * table
                worth = matmul(gains, weights) * merit
                is_open = overlaps(texts, taken).max(1) < limit
                best = (
                    n
                    for n in np.argsort(-worth, kind="stable").tolist()
                    if is_open[n] and n not in chosen
                )
                found = next((n for n in best if may_echo or not _echoes(texts[n], taken)), None)
                if found is None:
                    break
                chosen.append(found)
        agreements = self.agreements(pool)
        return chosen[:1] + sorted(chosen[1:], key=lambda n: -agreements[n])

    def confidence(self, agreement: float, familiarity: float) -> float:
        line = self.slope * agreement + self.by_familiarity * familiarity + self.intercept
        return round(float(np.clip(line, 0, 1)), 3)

    def trust(self, pool: Pool, reply: str, confidence: float) -> float:
        """Confidence, less the doubts."""
        references = [*pool.cases, *pool.samples]
        return confidence * pool.doubts.trust(reply, references, self.weights(pool))

    def is_reliable(self, trust: float, familiarity: float) -> bool:
        return trust >= self.least_trust and familiarity >= self.least_familiarity


def _echoes(text: str, others: Sequence[str]) -> bool:
    """Whether, after its first word, it is only the end of one of the `others`."""
    rest = Text.of(text).words[1:]
    return len(rest) > 1 and any(other.endswith("".join(rest)) for other in others)
