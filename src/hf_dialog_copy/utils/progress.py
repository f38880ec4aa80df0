"""The package's logger and progress bars. In a multi-GPU run only the first process shows them."""

import logging
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from tqdm import tqdm


class _StderrHandler(logging.Handler):
    """Shows messages above any progress bar, unless the program has set up logging itself."""

    def emit(self, record: logging.LogRecord) -> None:
        if not (logger.propagate and logging.root.handlers):
            tqdm.write(self.format(record), file=sys.stderr)


logger = logging.getLogger("hf_dialog_copy")
logger.addHandler(_StderrHandler())
logger.setLevel(logger.level or logging.INFO if os.getenv("RANK", "0") == "0" else logging.ERROR)


def progress_bar(
    items: Iterable[Any] | None, title: str, total: float, wanted: bool = True, **options: Any
) -> Any:
    interval = 0.2 if sys.stderr.isatty() else 30  # a log file needs few updates
    is_hidden = not (wanted and logger.isEnabledFor(logging.INFO))
    return tqdm(items, title, total, mininterval=interval, disable=is_hidden, **options)


def summary(headline: str, notes: Mapping[str, int]) -> str:
    """With a line for each of the `notes` whose count is not 0."""
    return "\n".join([headline, *(f"  {count:,} {note}" for note, count in notes.items() if count)])
