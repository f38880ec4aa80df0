"""Where bfloat16 pays."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor


@cache
def is_bfloat16_fast(device_type: str) -> bool:
    """Whether the device multiplies bfloat16 itself. Emulating it can be 600 times slower."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def working_dtype(tensor: Tensor) -> torch.dtype:
    """What matrix products would cast `tensor` to. Casting it once saves doing so for each."""
    kind = tensor.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else tensor.dtype


def generation_precision(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 on a GPU that has it. On a CPU, products this small are quicker in float32."""
    is_wanted = device.type == "cuda" and is_bfloat16_fast("cuda")
    return torch.autocast("cuda", torch.bfloat16) if is_wanted else nullcontext()
