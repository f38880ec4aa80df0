"""Draft the next reply in a conversation. Importing this package registers its Auto classes."""

from .configuration import CCNConfig, HRGConfig
from .dialogue import Dialogue, Example, Turn
from .modeling import CCNModel, HRGModel
from .retrieval import CaseBank
from .suggestions import suggest
from .utils.errors import InputError

__version__ = "0.1.0"
__all__ = [
    "CCNConfig",
    "CCNModel",
    "CaseBank",
    "Dialogue",
    "Example",
    "HRGConfig",
    "HRGModel",
    "InputError",
    "Turn",
    "suggest",
]
