from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import ClassVar, Self

import torch

from ..dialogue import Turn

CONTEXT_TURNS = 12  # the most that any back end looks at

Context = Sequence[Turn]
Excluded = Collection[range]  # of case numbers


class Retriever(ABC):
    """A search back end. It numbers cases in the order of the contexts that it was built from."""

    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def build(cls, contexts: Sequence[Context], encoder: str | None = None) -> Self:
        """Index `contexts`. Only a dense back end takes an `encoder`."""

    @abstractmethod
    def search(
        self, contexts: Sequence[Context], count: int, excluded: Sequence[Excluded]
    ) -> list[list[int]]:
        """For each context, up to `count` cases, best first, outside its `excluded` ranges."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, contexts: Sequence[Context]) -> Self: ...

    def edited(self, contexts: Sequence[Context], kept: Sequence[int]) -> Self:
        """An index of `contexts`, whose first ones are this index's `kept` cases."""
        return self.build(contexts)

    def to(self, device: torch.device) -> None:  # noqa: B027
        """Search on this device from now on, if the back end can."""

    def delete_unless_used_by(self, successor: "Retriever") -> None:  # noqa: B027
        """Delete whatever this index holds outside the model's folder."""
