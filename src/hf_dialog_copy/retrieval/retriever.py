from collections.abc import Collection, Sequence
from pathlib import Path
from typing import ClassVar, Protocol, Self

from ..dialogue import Turn

Context = Sequence[Turn]


class Retriever(Protocol):
    """A search back end. It numbers cases in the order of the contexts that it was built from."""

    TURNS: ClassVar[int]  # the latest turns of a context that it looks at
    FILES: ClassVar[tuple[str, ...]]  # what `save` writes

    @classmethod
    def build(cls, contexts: Sequence[Context]) -> Self: ...

    def search(self, context: Context, count: int, excluded: Collection[range]) -> list[int]:
        """Up to `count` cases, best first, none of them in an `excluded` range."""
        ...

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...
