"""Convolutional sequence to sequence (Gehring et al., 2017)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import glu, scaled_dot_product_attention

from ...configuration.flat import ConvS2SConfig
from .convolution import Convolution
from .stack import StackModel


class GatedBlock(nn.Module):
    """A layer norm stands in for the paper's weight normalisation and scaling."""

    def __init__(self, size: int, causal: bool) -> None:
        super().__init__()
        self.norm, self.convolve = nn.LayerNorm(size), Convolution(size, 2 * size, causal)

    def forward(self, states: Tensor, present: Tensor | int = 1) -> Tensor:
        return states + glu(self.convolve(self.norm(states) * present))


class MultiStepAttention(nn.Module):
    """Each decoder layer asks with its state and the last word, and reads states and words."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size))
        self.output = nn.Linear(size, size)

    def forward(self, states: Tensor, words: Tensor, memory: Tensor, present: Tensor) -> Tensor:
        query, (keys, values) = self.query(states) + words, memory.unbind(2)
        read = scaled_dot_product_attention(query, keys, values, present[:, None])
        return states + self.output(read)


class ConvS2SModel(StackModel):
    config_class = ConvS2SConfig

    def __init__(self, config: ConvS2SConfig) -> None:
        super().__init__(config)
        size, layers = config.embedding_size, range(config.num_hidden_layers)
        self.context_positions = nn.Embedding(self.max_positions, size)
        self.reply_positions = nn.Embedding(self.max_positions, size)
        self.encoder = nn.ModuleList(GatedBlock(size, causal=False) for _ in layers)
        self.decoder = nn.ModuleList(GatedBlock(size, causal=True) for _ in layers)
        self.attention = nn.ModuleList(MultiStepAttention(size) for _ in layers)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(size), nn.LayerNorm(size)
        self.post_init()

    def encode_words(self, words: Tensor, present: Tensor) -> Tensor:
        states = words = _placed(words, self.context_positions)
        for block in self.encoder:
            states = block(states, present[..., None])
        keys = self.encoder_norm(states)
        return torch.stack([keys, keys + words], 2)

    def decode_words(self, words: Tensor, memory: Tensor, present: Tensor) -> Tensor:
        states = words = _placed(words, self.reply_positions)
        for block, attend in zip(self.decoder, self.attention, strict=True):
            states = attend(block(states), words, memory, present)
        return self.decoder_norm(states)


def _placed(words: Tensor, positions: nn.Embedding) -> Tensor:
    return words + positions.weight[: words.shape[1]] * words.shape[-1] ** 0.5
