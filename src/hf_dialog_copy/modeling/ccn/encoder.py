"""The hierarchical encoder of CCN (section 2.1), used once for the context and once for cases."""

import math

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad, scaled_dot_product_attention

from ...configuration import CCNConfig
from ...inputs.batching import Passages
from ...text.tokenizer import PAD_ID
from ...utils.precision import working_dtype
from ..copy.attention import Memory
from ..layers.masking import LOG_ZERO
from ..layers.ragged import RaggedBiLSTM, as_rows, segment_log_softmax, take

# Not cuDNN's, which takes a tenth of a second to plan for each new shape of batch.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class TransformerBlock(nn.Module):
    """Not PyTorch's own block, which cannot split the paper's 300 units among its 8 heads."""

    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        inner = heads * math.ceil(size / heads)
        self.project = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * inner))
        self.merge = nn.Linear(inner, size)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        projected = self.project(states).unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # [B, heads, T, head size] each
        with sdpa_kernel(_KERNELS):
            attended = scaled_dot_product_attention(query, key, value, present[:, None, None])
        states = states + self.dropout(self.merge(attended.transpose(1, 2).flatten(2)))
        return states + self.dropout(self.feed_forward(states))


class HierarchicalEncoder(nn.Module):
    def __init__(self, config: CCNConfig, max_turns: int, ranks: int = 0) -> None:
        super().__init__()
        size = config.hidden_size
        self.roles = nn.Embedding(len(config.roles), config.role_size)
        self.utterance_lstm = RaggedBiLSTM(config.embedding_size + config.role_size, size)
        self.word_attention = nn.Linear(size, size)
        self.dialogue_lstm = RaggedBiLSTM(size, size)
        self.recency = nn.Embedding(max_turns, size)
        self.rank = nn.Embedding(ranks, size) if ranks else None
        self.blocks = nn.ModuleList(
            TransformerBlock(size, config.num_attention_heads, config.dropout)
            for _ in range(config.num_hidden_layers)
        )
        self.word_norm = nn.LayerNorm(size)
        self.turn_norm = nn.LayerNorm(size)

    def forward(self, passages: Passages, embedded_words: Tensor) -> Memory:
        words, log_attention, utterances = self.utterance_layer(passages, embedded_words)
        turns = self.dialogue_layers(utterances, passages.turn_index.flatten(0, 1))
        index = passages.word_index
        turns = turns.unflatten(0, (len(index), -1))  # [B, P, T, H]
        if self.rank is not None:  # the best match, or a reply chosen to differ from it
            places = torch.arange(turns.shape[1], device=turns.device)
            ranks = self.rank(places.clamp(max=self.rank.num_embeddings - 1))
            turns = turns + ranks[:, None].to(turns.dtype) * turns.shape[-1] ** 0.5
        absent, dtype = index < 0, working_dtype(words)
        words = pad(words.to(dtype), (0, 0, 1, 0))  # padding takes this row of zeros
        return Memory(
            ids=passages.words[index].masked_fill(absent, PAD_ID),
            padding=absent[:, None] * LOG_ZERO,
            words=take(words, index + 1),
            turns=turns.flatten(1, 2).to(dtype).masked_fill(absent[:, :1, None], 0),
            word_turn=passages.word_turn[:, None],
            static_log_attention=take(log_attention, index)[:, None],
        )

    def utterance_layer(
        self, passages: Passages, embedded: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Word states h^d [W, H], log a^u [W] and utterance vectors h^U [U, H]."""
        count = len(passages.lengths)
        turn_of = torch.repeat_interleave(passages.lengths, output_size=len(embedded))  # [W]
        inputs = torch.cat([embedded, self.roles(passages.roles[turn_of])], -1)
        words = self.word_norm(self.utterance_lstm(inputs, passages.lengths))

        scores = (self.word_attention(words).tanh() * words).sum(-1) * words.shape[-1] ** -0.5
        log_attention = segment_log_softmax(scores.float(), turn_of, count)  # Eq. 2
        weighted = log_attention.exp()[:, None].to(words.dtype) * words
        utterances = weighted.new_zeros(count, words.shape[-1]).index_add(0, turn_of, weighted)
        return words, log_attention, utterances  # Eq. 1

    def dialogue_layers(self, utterances: Tensor, turn_index: Tensor) -> Tensor:
        """C^d [passages, T, H] from h^U [U, H] and each passage's turns [passages, T]."""
        present = turn_index >= 0
        present[:, 0] = True  # attention over nothing is NaN; no word points at this filler
        lengths = present.sum(1)
        turns = take(utterances, turn_index[present])
        turns = turns + self.dialogue_lstm(turns, lengths)  # h^D

        turns = as_rows(turns, present)  # [passages, T, H]
        turns = turns + self.recency(lengths[:, None] - present.cumsum(1))
        for block in self.blocks:
            turns = block(turns, present)  # Eq. 5
        return self.turn_norm(turns)
