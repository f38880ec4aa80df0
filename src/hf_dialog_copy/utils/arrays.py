import numpy as np
import torch


def matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` on PyTorch's threads.

    NumPy has threads of its own, which go on spinning after a product and halve the model's speed.
    """
    tensor = torch.from_numpy(left)
    return (tensor @ torch.from_numpy(right).to(tensor.dtype)).numpy()
