"""LSTM, S2S+attention and PGN: CCN's decoder on one Bi-LSTM over the whole conversation."""

import torch
from torch import Tensor, nn

from ...batching import Passages
from ...configuration.flat import LSTMConfig, PGNConfig, S2SAttentionConfig
from ...tokenization import END_ID, PAD_ID
from ..attention import NEVER, Memory
from ..ccn import CCNModel
from ..ragged import RaggedBiLSTM, as_rows, take


class FlatEncoder(nn.Module):
    def __init__(self, config: PGNConfig) -> None:
        super().__init__()
        self.attends = config.attends
        self.roles = nn.Embedding(len(config.roles), config.role_size)
        self.lstm = RaggedBiLSTM(config.embedding_size + config.role_size, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size)

    def forward(self, context: Passages, embedded_words: Tensor) -> Memory:
        """The conversation as one turn, whose vector is each direction's last state."""
        index, present = context.word_index, context.word_index >= 0
        inputs = torch.cat([embedded_words, self.roles(context.word_roles())], -1)
        words = self.norm(self.lstm(take(inputs, index[present]), present.sum(1)))
        words, half = as_rows(words, present), words.shape[-1] // 2
        summary = torch.cat([words[:, -1:, :half], words[:, :1, half:]], -1)
        ids = context.words[index].where(present, PAD_ID)
        if not self.attends:  # all that the decoder can read is the summary
            words, ids = summary, torch.full_like(ids[:, :1], END_ID)
        zeros = torch.zeros_like(ids)[:, None]
        return Memory(ids, (ids == PAD_ID)[:, None] * NEVER, words, summary, zeros, zeros.float())


class PGNModel(CCNModel):
    """See et al., 2017."""

    config_class = PGNConfig
    config: PGNConfig

    def new_context_encoder(self) -> nn.Module:
        return FlatEncoder(self.config)


class S2SAttentionModel(PGNModel):
    """Nallapati et al., 2016."""

    config_class = S2SAttentionConfig


class LSTMModel(PGNModel):
    config_class = LSTMConfig
