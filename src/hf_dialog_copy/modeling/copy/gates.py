"""The cross-copy head (Eq. 7-10). It knows nothing of the encoder or decoder under it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

from ...text.tokenizer import PAD_ID
from ..layers.masking import LOG_ZERO
from .attention import AttentionOutput


class Mixture(NamedTuple):
    """How the next word is chosen at each of M steps. All logarithms are float32."""

    log_shares: Tensor  # [M, 1 + sources] of generating, and of copying from each source
    sources: list[AttentionOutput]

    def probs(self, generated: Tensor, width: int) -> Tensor:
        """v_f [M, width] from log v_w [M, V]."""
        generated = (self.log_shares[:, :1] + generated).exp()
        total = pad(generated, (0, width - generated.shape[-1]))
        for index, source in enumerate(self.sources, 1):
            copied = (self.log_shares[:, index, None] + source.log_attention).exp()
            total.scatter_add_(1, source.ids, copied)
        return total

    def log_prob(self, generated: Tensor, targets: Tensor) -> Tensor:
        """log v_f [M] at `targets` alone, from log v_w [M] at them."""
        return self.log_parts(generated, self.attention_on(targets)).logsumexp(-1)

    def log_parts(self, generated: Tensor, attention: list[Tensor]) -> Tensor:
        """[M, 1 + sources] the logs of the terms of v_f, for the words that `attention` is on."""
        parts = [generated, *(places.logsumexp(-1) for places in attention)]
        return torch.stack(parts, -1) + self.log_shares

    def attention_on(self, words: Tensor) -> list[Tensor]:
        """Each source's log attention [M, N], at the places alone that hold `words` [M]."""
        return [
            s.log_attention.masked_fill(s.ids != words[:, None], LOG_ZERO) for s in self.sources
        ]


class CrossCopy(nn.Module):
    def __init__(self, size: int, horizontal: bool) -> None:
        super().__init__()
        self.alpha = nn.Linear(3 * size, 1)
        self.beta = nn.Linear(3 * size, 1) if horizontal else None

    def forward(self, states: Tensor, sources: list[AttentionOutput]) -> Mixture:
        """Weigh generating against copying from `sources`: the context, then any cases."""
        alpha = _gate_logit(self.alpha, states, sources[0])  # Eq. 7
        log_shares = torch.cat([logsigmoid(alpha), logsigmoid(-alpha)], -1)  # Eq. 8
        if self.beta is not None:
            beta = _gate_logit(self.beta, states, sources[1])  # Eq. 9
            beta = beta.masked_fill(sources[1].ids[:, :1] == PAD_ID, LOG_ZERO)  # no case: beta is 0
            log_shares = torch.cat([logsigmoid(-beta) + log_shares, logsigmoid(beta)], -1)  # Eq. 10
        return Mixture(log_shares, sources)


def _gate_logit(gate: nn.Linear, states: Tensor, source: AttentionOutput) -> Tensor:
    return gate(torch.cat([source.word, source.turn, states], -1)).float()


def no_copy(states: Tensor, sources: list[AttentionOutput]) -> Mixture:
    """In place of a `CrossCopy`, for a model that only generates."""
    return Mixture(states.new_zeros(len(states), 1, dtype=torch.float32), [])
