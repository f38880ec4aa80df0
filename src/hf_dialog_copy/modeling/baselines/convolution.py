import torch
from torch import Tensor, nn
from torch.nn.functional import pad

_WIDTH = 3


class Convolution(nn.Linear):
    """Over three positions of [B, L, size]. As a matrix, it trains as the other models' do."""

    def __init__(self, size: int, output_size: int, causal: bool, dilation: int = 1) -> None:
        super().__init__(_WIDTH * size, output_size)
        self.dilation = dilation
        self.margins = (2 * dilation, 0) if causal else (dilation, dilation)

    def forward(self, states: Tensor) -> Tensor:
        padded, length = pad(states, (0, 0, *self.margins)), states.shape[1]
        taps = [padded.narrow(1, tap * self.dilation, length) for tap in range(_WIDTH)]
        return super().forward(torch.cat(taps, -1))
