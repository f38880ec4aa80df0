import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path


class InputError(ValueError):
    """A mistake in the user's files, flags or messages. Its text is written for that user."""


class Conflict(InputError):
    """An edit that would displace an approved answer, or undo somebody else's edit."""


class NotFound(InputError):
    """An id that nothing has."""


class SaveError(OSError):
    """A failure to write, with the folder and its free space."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where a mistake was found."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from error
    except RecursionError:
        raise InputError(f"{place}: the data is nested too deeply.") from None


def failure_named(task: str) -> AbstractContextManager[None]:
    """Report any failure of a library as "Cannot `task`"."""
    return _reported_as(lambda error: InputError(f"Cannot {task}: {error}"))


def write_failure_named(folder: Path) -> AbstractContextManager[None]:
    """Report any failure to write as an `OSError`. Not every library says that a disk is full."""

    def report(error: Exception) -> OSError:
        free = shutil.disk_usage(folder).free / 1e6
        return SaveError(f"Cannot save in {folder}, which has {free:,.0f} MB free: {error}")

    return _reported_as(report)


@contextmanager
def _reported_as(report: Callable[[Exception], Exception]) -> Iterator[None]:
    """Errors that already have a message for the user pass through."""
    try:
        yield
    except (InputError, ConnectionError, SaveError):
        raise
    except Exception as error:  # safetensors and tokenizers raise plain Exception
        raise report(error) from error
