from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import torch
from torch import Tensor


@torch.enable_grad()
def minimise(
    losses: Callable[[], Iterable[Tensor]],
    weights: Sequence[Tensor],
    pulls: Sequence[Tensor | float],
    steps: int,
) -> None:
    """Change `weights` in place by L-BFGS, to lower the sum of the `losses`.

    Args:
        pulls: For each tensor, the cost of the square of its distance from where it started.
    """
    starts = [tensor.clone() for tensor in weights]
    optimiser = torch.optim.LBFGS(
        [tensor.requires_grad_() for tensor in weights],
        max_iter=steps,
        line_search_fn="strong_wolfe",
    )

    def total() -> float:
        optimiser.zero_grad()
        priors = ((p * (w - s) ** 2).sum() for w, s, p in zip(weights, starts, pulls, strict=True))
        value = 0.0
        for loss in chain(priors, losses()):  # one at a time, to save memory
            loss.backward()
            value += loss.item()
        return value

    optimiser.step(total)
    for tensor in weights:
        tensor.requires_grad_(False).grad = None
