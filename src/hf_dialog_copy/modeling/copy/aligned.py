"""Horizontal copy that continues a case, as in kNN-MT (Khandelwal et al., 2021).

A case's word is keyed by the decoder's state just before it, in the case's own context, and by the
words that lead up to it. No weight belongs to any one case, so a new case is read like an old one.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ...generation.suffixes import MAX_SUFFIX
from ...text.tokenizer import END_ID, PAD_ID, SAYS_ID
from ..layers.masking import LOG_ZERO

_TEMPERATURE, _ABSENT = 0.1, -200.0
_FOLLOWING = 3  # a draft follows a case if this many words match, or all from the start


class CaseMemory(NamedTuple):
    """The N words of the cases' replies, in B rows. A single row serves any number of drafts."""

    ids: Tensor  # [B, N]
    previous: Tensor  # [B, N] the decoder's input before each
    keys: Tensor  # [B, N, H] unit vectors
    log_weights: Tensor  # [B, 1, N] of each word's case
    boost: Tensor  # [B, 1, 1] to add to the gate's logit while a draft follows a case

    @classmethod
    def of(cls, ids: Tensor, keys: Tensor, log_weights: Tensor, boost: Tensor) -> Self:
        before = ids.roll(1, 1)
        previous = before.masked_fill((before == END_ID) | (before == PAD_ID), SAYS_ID)
        return cls(
            ids,
            previous,
            keys,
            log_weights.masked_fill(ids == PAD_ID, LOG_ZERO)[:, None],
            boost[:, None, None],
        )

    def select(self, rows: Tensor) -> Self:
        return self if len(self.ids) == 1 else type(self)(*(t.index_select(0, rows) for t in self))

    def first_suffixes(self) -> Tensor:
        return torch.full_like(self.ids, _FOLLOWING - 1)

    def cosines(self, queries: Tensor) -> Tensor:
        """[B, S, N] for unit `queries` [B, S, H]."""
        return (queries @ self.keys.squeeze(0).mT).float()

    def suffixes(self, inputs: Tensor, earlier: Tensor) -> Tensor:
        """[B, S, N] how many of the words up to each of `inputs` [B, S] also lead up to each word.

        `earlier` [B, N] are the counts at the step before.
        """
        steps = []
        for follows in (inputs[:, :, None] == self.previous[:, None]).unbind(1):
            steps.append(earlier := follows * (earlier.roll(1, 1) + 1).clamp_(max=MAX_SUFFIX))
        return torch.stack(steps, 1)


class Copied(NamedTuple):
    beta: Tensor  # [B, S, 1] the cases' share
    attention: Tensor  # [B, S, N]
    probs: Tensor  # [B, S, V] that attention, summed by word

    def mixed_with(self, own: Tensor) -> Tensor:
        """Eq. 10."""
        return torch.lerp(own, self.probs, self.beta)


class Alignment(NamedTuple):
    """How N words that may be copied fit each of S steps. A dimension of 1 serves for all."""

    cosines: Tensor  # [B, S, N]
    suffixes: Tensor  # [B, S, N]
    log_weights: Tensor  # [B, S, N]
    boost: Tensor  # [B, 1, 1]
    ids: Tensor  # [B, S, N]
    own: Tensor  # [B, S, V] the probabilities without them

    @classmethod
    def by_suffix(cls, ids: Tensor, suffixes: Tensor, log_weights: Tensor, own: Tensor) -> Self:
        """For words from anywhere in the bank, which have no keys."""
        return cls(own.new_ones(1), suffixes, log_weights, own.new_zeros(1), ids, own)


class CaseCopy(nn.Module):
    """Its few weights are buffers, because they are fitted after the network and not with it.

    The network knows its training replies by heart. A gate trained on those would ignore cases.
    The fit keeps to the starting values where there is little validation data.
    """

    by_suffix: Tensor
    scales: Tensor
    gate: Tensor

    def __init__(self, by_weight: float, gate: list[float]) -> None:
        super().__init__()
        self.register_buffer("by_suffix", 0.45 * torch.arange(1.0 + MAX_SUFFIX))
        self.register_buffer("scales", torch.tensor([by_weight, 1.0]))  # and by the cosine
        self.register_buffer("gate", torch.tensor(gate))

    def fitted(self) -> Sequence[Tensor]:
        return self.by_suffix, self.scales, self.gate

    def forward(
        self,
        cosines: Tensor,
        suffixes: Tensor,
        log_weights: Tensor,
        boost: Tensor,
        ids: Tensor,
        own: Tensor,
    ) -> Copied:
        """Attend to the words of an `Alignment`, and weigh them against its `own` probabilities."""
        (by_weight, by_cosine), gate = self.scales.float(), self.gate.float()
        by_suffix = self.by_suffix.index_select(0, suffixes.flatten()).view_as(suffixes)
        is_absent = log_weights <= LOG_ZERO
        scores = by_suffix + by_cosine / _TEMPERATURE * (cosines - 1) + by_weight * log_weights
        scores = scores.masked_fill(is_absent, _ABSENT)
        total = scores.logsumexp(-1, keepdim=True)
        attention = (scores - total).exp()
        probs = torch.zeros_like(own).scatter_add_(2, ids.expand_as(scores), attention)

        agreement = (probs * own).sum(-1)
        evidence = [
            total[..., 0],  # how well the best words match
            (attention * suffixes).sum(-1).log1p(),
            probs.amax(-1),  # how far the cases agree with each other
            own.amax(-1),  # how sure the network is
            agreement,
            (agreement + 1e-3).log(),
        ]
        logit = (torch.stack(evidence, -1) * gate[:-1]).sum(-1, keepdim=True) + gate[-1]
        logit = logit + boost * (attention * (suffixes >= _FOLLOWING)).sum(-1, keepdim=True)
        return Copied(logit.sigmoid() * ~is_absent[..., :1], attention, probs)


class AlignedCopy(CaseCopy):
    """From the nearest cases."""

    centre: Tensor
    spread: Tensor

    def __init__(self, size: int) -> None:
        super().__init__(1.0, [0.25, 0.4, 0.3, -1.2, -0.5, 0.15, 0.0])
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def as_keys(self, states: Tensor) -> Tensor:
        return normalize((states.float() - self.centre) / self.spread, dim=-1)


class SuffixCopy(CaseCopy):
    """From the whole bank, for a reply that an agent has led away from the nearest cases."""

    def __init__(self) -> None:
        super().__init__(0.5, [0.1, 1.0, 0.5, -1.5, 0.0, 0.0, -1.5])
