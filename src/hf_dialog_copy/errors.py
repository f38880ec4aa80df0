from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A mistake in the user's files, flags or messages. Its text is written for that user."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where a mistake was found."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


@contextmanager
def failure_named(task: str) -> Iterator[None]:
    """Report any failure of a library as "Cannot `task`"."""
    try:
        yield
    except (InputError, ConnectionError):
        raise
    except Exception as error:  # safetensors and tokenizers raise plain Exception
        raise InputError(f"Cannot {task}: {error}") from error
