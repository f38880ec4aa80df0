"""Keeps what was slow to work out for the next run. docs/privacy.md says what may go in it."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from huggingface_hub import constants

_FILES_KEPT = 16
_LEXICONS = ("faker", "phonenumberslite", "pyspellchecker", "rjieba", "simplemma")


def digest(items: Iterable[object]) -> str:
    hashed = sha256()
    for item in items:
        hashed.update(repr(item).encode())
    return hashed.hexdigest()


@cache
def _code_digest() -> str:
    """No other version of this package, or of its lexicons, may answer for this one."""
    files = (
        file
        for kind in ("*.py", "*.toml")
        for file in sorted(Path(__file__).parents[1].rglob(kind))
    )
    return digest([*map(Path.read_bytes, files), *map(version, _LEXICONS)])


def cached(key: Iterable[object], work: Callable[[], Any]) -> Any:
    """What `work` returns, which must suit JSON and depend on nothing but `key`."""
    folder = Path(constants.HF_ASSETS_CACHE) / "hf_dialog_copy"
    file = folder / f"{digest([_code_digest(), *key])}.json"
    with suppress(OSError, ValueError):  # missing or damaged
        return json.loads(file.read_bytes())
    result = work()
    with suppress(OSError):  # training needs no cache
        folder.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=folder, delete=False) as new:  # for its owner alone
            new.write(json.dumps(result, separators=(",", ":")))
        Path(new.name).replace(file)
        for old in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-_FILES_KEPT]:
            old.unlink()
    return result
