from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import torch

from ..dialogue import Turn
from ..store.arrays import Arrays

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

    @property
    def arrays(self) -> Arrays:
        """What it has worked out for each case, under names that begin with its own."""
        return {}

    def arrays_of(self, contexts: Sequence[Context]) -> Arrays:
        """The same for other cases."""
        return {}

    @abstractmethod
    def with_cases(self, arrays: Arrays, contexts: Callable[[], Sequence[Context]]) -> Self:
        """An index of other cases, from their `arrays` or, failing that, their `contexts`."""

    def save(self, folder: Path) -> None:  # noqa: B027
        """Write whatever it needs besides the cases."""

    @classmethod
    def load(cls, folder: Path, manifest: Mapping[str, Any]) -> Self:
        """The saved one, as yet with no cases."""
        return cls.build([])

    def to(self, device: torch.device) -> None:  # noqa: B027
        """Search on this device from now on, if the back end can."""

    def delete_unless_used_by(self, successor: "Retriever") -> None:  # noqa: B027
        """Delete whatever this index holds outside the model's folder."""
