"""What a user sees of long work. It goes to stderr, and from the first process only."""

import os
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def _is_silent() -> bool:
    return os.environ.get("RANK", "0") != "0"


def say(message: str) -> None:
    if not _is_silent():
        tqdm.write(message, file=sys.stderr)


def progress_bar(items: Iterable[Any] | None, title: str, total: float, **options: Any) -> Any:
    interval = 0.2 if sys.stderr.isatty() else 30  # a log file needs few updates
    return tqdm(items, title, total, mininterval=interval, disable=_is_silent(), **options)
