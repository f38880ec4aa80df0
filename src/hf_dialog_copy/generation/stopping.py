from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import StoppingCriteria


class StopStrings(StoppingCriteria):
    """Stops at any of `strings`. The stock criterion cannot read copied words' ids."""

    def __init__(
        self, strings: str | Sequence[str], texts_of: Callable[[Tensor], list[str]]
    ) -> None:
        self.strings, self.texts_of = [strings] if isinstance(strings, str) else strings, texts_of

    def __call__(self, input_ids: Tensor, scores: Any, **kwargs: Any) -> Any:
        found = [any(stop in text for stop in self.strings) for text in self.texts_of(input_ids)]
        return torch.tensor(found, device=input_ids.device)
