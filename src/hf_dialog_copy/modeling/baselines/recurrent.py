"""LSTM, S2S+attention and PGN: one Bi-LSTM over the whole conversation, and an LSTM decoder."""

import torch
from torch import Tensor, nn

from ...configuration.flat import LSTMConfig, PGNConfig, S2SAttentionConfig
from ...inputs.batching import Passages
from ...text.tokenizer import END_ID, PAD_ID
from ..copy.attention import Memory
from ..layers.masking import LOG_ZERO
from ..layers.ragged import RaggedBiLSTM, as_rows, take
from ..seq2seq import Seq2SeqModel


class FlatEncoder(nn.Module):
    def __init__(self, config: LSTMConfig) -> None:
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
        return Memory(
            ids, (ids == PAD_ID)[:, None] * LOG_ZERO, words, summary, zeros, zeros.float()
        )


class LSTMModel(Seq2SeqModel):
    config_class = LSTMConfig

    def __init__(self, config: LSTMConfig) -> None:
        super().__init__(config)
        self.context_encoder = FlatEncoder(config)
        self.add_decoder()


class S2SAttentionModel(LSTMModel):
    """Nallapati et al., 2016."""

    config_class = S2SAttentionConfig


class PGNModel(LSTMModel):
    """See et al., 2017."""

    config_class = PGNConfig
