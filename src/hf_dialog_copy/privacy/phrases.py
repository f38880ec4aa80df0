"""The phrases that a user declares public or private. They match in any case and spacing."""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, Self
from unicodedata import normalize

from ..utils.errors import failure_named
from .details import find_runs, key_of


class Declared(NamedTuple):
    """The lines of `--public` and `--private`."""

    public: Sequence[str] = ()
    private: Sequence[str] = ()

    @classmethod
    def read(
        cls, public: str | os.PathLike[str] | None, private: str | os.PathLike[str] | None
    ) -> Self:
        """From files with a phrase on each line."""
        return cls(*(_lines(Path(file)) if file else () for file in (public, private)))


def _lines(file: Path) -> list[str]:
    with failure_named(f"read {file} as UTF-8 text"):
        return normalize("NFC", file.read_text(encoding="utf-8-sig")).splitlines()


class Phrases:
    """Phrases as salted digests, so that they can be found again but not read."""

    def __init__(
        self, salt: str | None = None, digests: Iterable[str] = (), lengths: Iterable[int] = ()
    ) -> None:
        self.salt = salt or secrets.token_hex(16)
        self.digests, self.lengths = frozenset(digests), frozenset(lengths)

    def to_dict(self) -> dict[str, Any]:
        if not self.digests:
            return {}
        return {"salt": self.salt, "digests": sorted(self.digests), "lengths": sorted(self.lengths)}

    def including(self, phrases: Iterable[str]) -> "Phrases":
        keys = set(map(key_of, phrases)) - {""}
        digests = self.digests.union(map(self._digest, keys))
        return Phrases(self.salt, digests, self.lengths.union(map(len, keys)))

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Where each stands. It begins and ends with a whole run of letters and digits."""
        if not self.digests:
            return
        runs, longest = list(find_runs(text)), max(self.lengths)
        words = [run[0].casefold() for run in runs]
        for first in range(len(words)):
            key, last = "", first
            while last < len(words) and len(key) < longest:
                key, last = key + words[last], last + 1
                if len(key) in self.lengths and self._digest(key) in self.digests:
                    yield runs[first].start(), runs[last - 1].end()

    def _digest(self, key: str) -> str:
        return blake2b(key.encode(), digest_size=16, key=self.salt.encode()).hexdigest()
