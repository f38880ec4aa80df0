import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A mistake in the user's files, flags or messages. Its text is written for that user."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where a mistake was found."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except RecursionError:
        raise InputError(f"{place}: the data is nested too deeply.") from None


@contextmanager
def failure_named(task: str) -> Iterator[None]:
    """Report any failure of a library as "Cannot `task`"."""
    try:
        yield
    except (InputError, ConnectionError):
        raise
    except Exception as error:  # safetensors and tokenizers raise plain Exception
        raise InputError(f"Cannot {task}: {error}") from error


@contextmanager
def write_failure_named(folder: Path) -> Iterator[None]:
    """Report any failure to write as an `OSError`. Not every library says that a disk is full."""
    try:
        yield
    except (InputError, ConnectionError):
        raise
    except Exception as error:
        free = shutil.disk_usage(folder).free / 1e6
        raise OSError(f"Cannot save in {folder}, which has {free:,.0f} MB free: {error}") from error
