from abc import ABC, abstractmethod
from typing import Self

from torch import Tensor


class DecoderState(ABC):
    """What a model carries from one decoding step to the next. `generate` calls it the cache."""

    is_compileable = False

    def without_aligned_copy(self) -> "DecoderState":
        return self

    @abstractmethod
    def select(self, rows: Tensor) -> Self:
        """The state of these rows, which may repeat."""

    @abstractmethod
    def reorder_cache(self, beams: Tensor) -> None:
        """Follow beam search, in place."""

    @abstractmethod
    def keep(self, rows: Tensor, earlier: Self) -> Self:
        """Undo the step since `earlier`, whose input was padding, where `rows` [B] is true."""
