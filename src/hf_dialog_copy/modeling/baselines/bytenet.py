"""ByteNet (Kalchbrenner et al., 2016): dilated convolutions, the decoder on top of the encoder."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ...configuration.flat import ByteNetConfig
from .convolution import Convolution
from .stack import StackModel

_DILATIONS = (1, 2, 4, 8, 16, 32)  # together they reach 63 words to each side


class ResidualBlock(nn.Module):
    def __init__(self, size: int, layer: int, causal: bool) -> None:
        super().__init__()
        half = size // 2
        self.narrow = nn.Sequential(*_activation(size), nn.Linear(size, half), *_activation(half))
        self.convolve = Convolution(half, half, causal, _DILATIONS[layer % len(_DILATIONS)])
        self.widen = nn.Sequential(*_activation(half), nn.Linear(half, size))

    def forward(self, states: Tensor, present: Tensor | int = 1) -> Tensor:
        return states + self.widen(self.convolve(self.narrow(states) * present))


def _activation(size: int) -> tuple[nn.Module, nn.Module]:
    return nn.LayerNorm(size), nn.ReLU()


class ByteNetModel(StackModel):
    config_class = ByteNetConfig

    def __init__(self, config: ByteNetConfig) -> None:
        super().__init__(config)
        size, layers = config.embedding_size, range(config.num_hidden_layers)
        self.encoder = nn.ModuleList(ResidualBlock(size, layer, causal=False) for layer in layers)
        self.encoder_norm = nn.LayerNorm(size)
        self.decoder = nn.Sequential(
            *(ResidualBlock(2 * size, layer, causal=True) for layer in layers),
            *_activation(2 * size),
            nn.Linear(2 * size, size),
        )
        self.post_init()

    def encode_words(self, words: Tensor, present: Tensor) -> Tensor:
        for block in self.encoder:
            words = block(words, present[..., None])
        return self.encoder_norm(words) * present[..., None]

    def decode_words(self, words: Tensor, memory: Tensor, present: Tensor) -> Tensor:
        """Dynamic unfolding: step t reads the encoder's state t, and zeros past its end."""
        unfolded = pad(memory, (0, 0, 0, words.shape[1] - memory.shape[1]))
        return self.decoder(torch.cat([words, unfolded.to(words.dtype)], -1))
