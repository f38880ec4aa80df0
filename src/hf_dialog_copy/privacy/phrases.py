"""The phrases that a user declares public or private. They match in any case and spacing."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple, Self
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


@dataclass(frozen=True)
class Phrases:
    """Phrases that can be found again but not read.

    Args:
        digests: For each, its length, any salt and its digest, with colons between.
    """

    digests: frozenset[str] = frozenset()

    def __len__(self) -> int:
        """One whose length is not known is listed under several."""
        return len({digest.partition(":")[2] for digest in self.digests})

    def including(self, phrases: Iterable[str]) -> "Phrases":
        keys = set(map(key_of, phrases)) - {""}
        return Phrases(self.digests.union(_digest(key, "") for key in keys))

    def excluding(self, phrases: Iterable[str]) -> "Phrases":
        keys = map(key_of, phrases)
        return Phrases(self.digests.difference(d for key in keys for d in self._digests_of(key)))

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Where each stands. It begins and ends with a whole run of letters and digits."""
        if not self.digests:
            return
        runs, longest = list(find_runs(text)), max(self._salts)
        words = [run[0].casefold() for run in runs]
        for first in range(len(words)):
            key, last = "", first
            while last < len(words) and len(key) < longest:
                key, last = key + words[last], last + 1
                if len(key) in self._salts and not self.digests.isdisjoint(self._digests_of(key)):
                    yield runs[first].start(), runs[last - 1].end()

    @cached_property
    def _salts(self) -> dict[int, set[str]]:
        """Those of the phrases of each length."""
        salts: dict[int, set[str]] = {}
        for length, salt, _ in (digest.split(":") for digest in self.digests):
            salts.setdefault(int(length), set()).add(salt)
        return salts

    def _digests_of(self, key: str) -> list[str]:
        return [_digest(key, salt) for salt in self._salts.get(len(key), ())]


def _digest(key: str, salt: str) -> str:
    hashed = blake2b(key.encode(), digest_size=16, key=salt.encode())
    return f"{len(key)}:{salt}:{hashed.hexdigest()}"
