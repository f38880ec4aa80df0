"""Muon (Jordan et al., 2024) for the hidden matrices, and AdamW for all else.

`torch.optim.Muon` always works in bfloat16, which most CPUs can only emulate.
"""

from typing import Any

import torch
from torch import Tensor, nn

from ..utils.precision import is_bfloat16_fast

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ADAM_UPDATE_RMS = 0.2  # updates are scaled to it, so that one learning rate serves both


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values moved close to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    if is_bfloat16_fast(matrix.device.type):
        matrix = matrix.bfloat16().contiguous()
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix.float()


class Muon(torch.optim.AdamW):
    def __init__(self, model: nn.Module, lr: float, weight_decay: float) -> None:
        tables = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}
        # Gates have very few rows, and nothing to orthogonalise.
        hidden = {p for p in model.parameters() if p.dim() == 2 and len(p) > 3} - tables
        groups: list[dict[str, Any]] = [
            {"params": [p for p in model.parameters() if p in hidden]},
            {"params": [p for p in model.parameters() if p not in hidden], "weight_decay": 0.0},
        ]
        # In fp16, a fused optimiser must skip a step that overflowed, which Muon does not do.
        fused = not torch.cuda.is_available()
        super().__init__(groups, lr, betas=(0.9, 0.98), weight_decay=weight_decay, fused=fused)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        hidden = self.param_groups[0]
        for matrix in hidden["params"]:
            state = self.state[matrix]
            if not state:
                state.update(momentum=torch.zeros_like(matrix), step=torch.zeros(()))
            state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
            update = orthogonalised(matrix.grad.lerp(state["momentum"], _MOMENTUM))
            matrix.mul_(1 - hidden["lr"] * hidden["weight_decay"])
            matrix.add_(update, alpha=-hidden["lr"] * _ADAM_UPDATE_RMS * max(matrix.shape) ** 0.5)
            matrix.grad = None  # so AdamW passes over it
        super().step()
