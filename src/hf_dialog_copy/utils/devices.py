import os
from typing import Any

import torch

# On a GPU, transformers would otherwise fetch kernels from the Hub whenever it loads a model.
NO_HUB_KERNELS: dict[str, Any] = {"use_kernels": False}


def default_device() -> torch.device:
    """This process's own GPU, even before a launcher has made it the current one, or the CPU."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    rank = int(os.environ.get("LOCAL_RANK", -1))
    index = rank % torch.cuda.device_count() if rank >= 0 else torch.cuda.current_device()
    return torch.device("cuda", index)
