"""A GRU decoder with Luong attention and expression attention (HRG section 3.2)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn

from ...configuration.hrg import HREDConfig
from ...generation import DecoderState
from ..layers.masking import LOG_ZERO
from .encoder import EncodedContext

_SLOW_DECAY = 2.0  # added to gamma's logit, so that an untrained expression lasts a sentence


@dataclass
class HRGState(DecoderState):
    turns: Tensor  # [B, T, H] the context
    keys: Tensor  # [B, T, H]
    padding: Tensor  # [B, T] to add to the turns' scores
    hidden: Tensor  # [B, layers, H] the last layer's is s_t
    expression: Tensor  # [B, Z] q_t

    def select(self, rows: Tensor | slice) -> Self:
        return type(self)(*(tensor[rows] for tensor in vars(self).values()))

    def reorder_cache(self, beams: Tensor) -> None:
        self.hidden, self.expression = self.hidden[beams], self.expression[beams]

    def keep(self, rows: Tensor, earlier: Self) -> Self:
        return replace(
            self,
            hidden=earlier.hidden.where(rows[:, None, None], self.hidden),
            expression=earlier.expression.where(rows[:, None], self.expression),
        )


class ExpressionDecoder(nn.Module):
    def __init__(self, config: HREDConfig, attends: bool) -> None:
        super().__init__()
        size, word, latent = config.hidden_size, config.embedding_size, config.latent_size
        layers = config.num_hidden_layers
        self.bridge = nn.Linear(size, layers * size)
        self.cells = nn.ModuleList(
            nn.GRUCell(size if layer else word + latent, size) for layer in range(layers)
        )
        self.key = nn.Linear(size, size, bias=False)
        self.strength_gate = nn.Linear(word + size, latent) if attends else None  # W_s
        self.update_gate = nn.Linear(2 * size, latent) if attends else None  # W_u
        self.output = nn.Linear(2 * size, size)

    def start(self, context: EncodedContext, expression: Tensor) -> HRGState:
        return HRGState(
            context.turns,
            keys=self.key(context.turns) * context.turns.shape[-1] ** -0.5,
            padding=~context.present * LOG_ZERO,
            hidden=self.bridge(context.latest).tanh().unflatten(-1, (len(self.cells), -1)),
            expression=expression.to(context.turns.dtype),  # q_0 = e
        )

    def step(self, word: Tensor, state: HRGState) -> tuple[Tensor, HRGState]:
        """[c_t, s_t] and the next state, after the word y_{t-1} [B, word size]."""
        layers = list(state.hidden.unbind(1))
        expression = gated = state.expression
        if self.strength_gate is not None:
            beta = self.strength_gate(torch.cat([word, layers[-1]], -1)).sigmoid()  # Eq. 7
            gated = expression * beta  # Eq. 8

        s = torch.cat([word, gated], -1)
        for layer, cell in enumerate(self.cells):
            s = layers[layer] = cell(s, layers[layer])  # Eq. 9

        attention = ((state.keys * s[:, None]).sum(-1) + state.padding).softmax(-1)  # Luong's
        c = (attention[..., None].to(state.turns.dtype) * state.turns).sum(1)
        both = torch.cat([c, s], -1)
        if self.update_gate is not None:
            gamma = (self.update_gate(both) + _SLOW_DECAY).sigmoid()  # Eq. 10
            expression = expression * gamma  # Eq. 11
        return both, replace(state, hidden=torch.stack(layers, 1), expression=expression)

    def forward(self, columns: Iterable[Tensor], state: HRGState) -> tuple[Tensor, HRGState]:
        """What the generator sees at each step, end to end.

        A column of words may have fewer rows than the one before: the last rows have then ended.
        """
        steps = []
        for words in columns:
            if len(words) < len(state.hidden):
                state = state.select(slice(len(words)))
            both, state = self.step(words, state)
            steps.append(both)
        return self.output(torch.cat(steps)).tanh(), state
