from importlib import import_module
from typing import Any

from .errors import InputError


def require(module: str, extra: str) -> Any:
    """Import a module that only an optional extra installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'This needs {module}: run `pip install ".[{extra}]"` in a clone of hf_dialog_copy.'
        ) from error
