"""Operations on sequences laid end to end, so that little work goes to padding."""

from typing import Any

import torch
from torch import Tensor, nn


def length_groups(lengths: Tensor, min_size: int) -> list[Tensor]:
    """Row numbers in groups of like length. A GPU prefers one large group."""
    order = lengths.argsort(descending=True, stable=True)
    if lengths.device.type != "cpu":
        return [order]
    descending = lengths[order].tolist()
    cuts = [0]
    for index, length in enumerate(descending[:-min_size]):
        if index - cuts[-1] >= min_size and length <= 0.6 * descending[cuts[-1]]:
            cuts.append(index)
    return list(order.tensor_split(cuts[1:]))


def take(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]` with a faster backward pass. An index of -1, for padding, gives row 0."""
    return table.index_select(0, index.clamp(min=0).flatten()).unflatten(0, index.shape)


def as_rows(items: Tensor, present: Tensor) -> Tensor:
    """`items` laid where `present` [B, T] is true. Padding repeats the item before it."""
    return take(items, present.flatten().cumsum(0).view_as(present) - 1)


def segment_log_softmax(scores: Tensor, segments: Tensor, count: int) -> Tensor:
    """Log-softmax of `scores` [W] within each of `count` segments, which `segments` [W] names."""
    peaks = scores.new_zeros(count).scatter_reduce(
        0, segments, scores.detach(), "amax", include_self=False
    )
    shifted = scores - peaks[segments]
    return shifted - scores.new_zeros(count).index_add(0, segments, shifted.exp()).log()[segments]


class _OwnPrecision(nn.Module):
    """A recurrent layer that ignores autocast, whose kernels for it many CPUs lack."""

    def forward(self, inputs: Tensor, state: Any = None) -> Any:
        if not torch.is_autocast_enabled(inputs.device.type):
            return super().forward(inputs, state)
        dtype = next(self.parameters()).dtype
        with torch.autocast(inputs.device.type, enabled=False):
            return super().forward(inputs.to(dtype), state and tuple(s.to(dtype) for s in state))


class LSTM(_OwnPrecision, nn.LSTM):  # type: ignore[misc]
    def advance(self, inputs: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The states [B, S, H] over `inputs` [B, S, input size], and the last h and c [B, H]."""
        if inputs.shape[1] == 1:  # the fused kernel takes longer to set up than one step takes
            weights: Any = self.weight_ih_l0, self.weight_hh_l0, self.bias_ih_l0, self.bias_hh_l0
            h, c = torch.lstm_cell(inputs.squeeze(1), (h, c), *weights)
            return h.unsqueeze(1), h, c
        states, (h, c) = self(inputs, (h[None].contiguous(), c[None].contiguous()))
        return states, h[0], c[0]


class GRU(_OwnPrecision, nn.GRU):  # type: ignore[misc]
    pass


def run_ragged(rnn: nn.Module, inputs: Tensor, lengths: Tensor, backwards: bool = False) -> Tensor:
    """The states [W, size] of `rnn` over `inputs` [W, input size], sequences of `lengths`.

    Packed sequences would miss the fused CPU kernel.
    """
    ends = lengths.cumsum(0)
    first, stride = (ends - 1, -1) if backwards else (ends - lengths, 1)
    states, positions = [], []
    for rows in length_groups(lengths, min_size=12):
        steps = torch.arange(int(lengths[rows[0]]), device=inputs.device)[:, None]
        index = (first[rows] + stride * steps).where(steps < lengths[rows], -1)  # [L, rows]
        states.append(rnn(take(inputs, index))[0].flatten(0, 1))
        positions.append(index.flatten())
    in_order = torch.cat(positions).argsort()[-len(inputs) :]  # padding sorts first
    return take(torch.cat(states), in_order)


class RaggedBiLSTM(nn.Module):
    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.forwards = LSTM(input_size, output_size // 2)
        self.backwards = LSTM(input_size, output_size // 2)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        forwards = run_ragged(self.forwards, inputs, lengths)
        return torch.cat([forwards, run_ragged(self.backwards, inputs, lengths, True)], -1)
