"""Writes that are on disk, whole, before they return."""

import os
from contextlib import suppress
from pathlib import Path


def write_durably(file: Path, data: bytes) -> None:
    file.parent.mkdir(exist_ok=True)
    append_durably(unfinished := file.with_suffix(".tmp"), data)
    unfinished.replace(file)
    with suppress(PermissionError):  # Windows cannot open a folder, and need not
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def append_durably(file: Path, data: bytes) -> None:
    """In one write, so that other processes' lines never come in between."""
    with file.open("ab", buffering=0) as opened:
        if opened.write(data) != len(data):
            raise OSError(f"The disk that holds {file} is full.")
        os.fsync(opened.fileno())
