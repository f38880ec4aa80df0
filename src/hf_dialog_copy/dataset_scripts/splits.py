"""Which split the name of a file or folder puts it in."""

import re
from collections.abc import Iterable

from ..utils.errors import InputError

_SPLIT = re.compile(
    r"(?:(?P<prefix>.*)[._-])?(?P<split>train|validation|valid|val|dev|test)"
    r"(?:[._-][\d_-]+(?:of-.*)?)?"
)


def split_name(name: str) -> str:
    return "validation" if name in ("valid", "val", "dev") else name


def split_in(stem: str) -> str | None:
    found = _match(stem)
    return split_name(found["split"]) if found else None


def check_splits_meant(stems: Iterable[str]) -> None:
    """Refuse a name such as `speed_test`, unless another one shows that it names a split."""
    found = {stem.lower(): _match(stem) for stem in stems}
    named = {stem: match for stem, match in found.items() if match}
    if len(named) == len(found) or any(match["split"] == "train" for match in named.values()):
        return
    for stem, match in named.items():
        if match["prefix"] and match["prefix"] not in found:
            split = split_name(match["split"])
            raise InputError(
                f"cannot tell whether {stem!r} is the {split} split, or more data to train on. "
                f"Rename it to just {split!r}, or to a name without {match['split']!r}."
            )


def _match(stem: str) -> re.Match[str] | None:
    return _SPLIT.fullmatch(stem.lower().removesuffix(".zip"))
