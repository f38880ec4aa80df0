import torch
from torch import Tensor

# The log of zero, kept finite so that gradients through it are.
LOG_ZERO = -1e9


def safe_log(probs: Tensor) -> Tensor:
    """The logarithm has no gradient at zero."""
    return (probs.clamp(min=torch.finfo(probs.dtype).tiny) if probs.requires_grad else probs).log()
