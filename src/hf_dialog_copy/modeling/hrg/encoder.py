"""The HRED context encoder (Serban et al., 2016): a GRU over words, and a GRU over turns."""

from typing import NamedTuple

from torch import Tensor, nn

from ...configuration.hrg import HREDConfig
from ...inputs.batching import Passages
from ..layers.ragged import GRU, as_rows, run_ragged, take


class EncodedContext(NamedTuple):
    turns: Tensor  # [B, T, H]
    present: Tensor  # [B, T] false for padding
    latest: Tensor  # [B, H] the state after the last turn


class HREDEncoder(nn.Module):
    def __init__(self, config: HREDConfig) -> None:
        super().__init__()
        size, layers = config.hidden_size, config.num_hidden_layers
        self.utterance_gru = GRU(config.embedding_size, size, layers)
        self.roles = nn.Embedding(len(config.roles), size)
        self.context_gru = GRU(size, size, layers)
        self.norm = nn.LayerNorm(size)

    def forward(self, context: Passages, embedded_words: Tensor) -> EncodedContext:
        words = run_ragged(self.utterance_gru, embedded_words, context.lengths)
        utterances = take(words, context.lengths.cumsum(0) - 1) + self.roles(context.roles)

        index = context.turn_index[:, 0]  # [B, T]
        present = index >= 0
        turns = take(utterances, index[present])
        turns = self.norm(turns + run_ragged(self.context_gru, turns, present.sum(1)))
        turns = as_rows(turns, present)
        return EncodedContext(turns, present, turns[:, -1])
