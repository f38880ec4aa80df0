from .base import DialogModel
from .ccn import CCNModel
from .registry import MODELS, load_model

__all__ = ["MODELS", "CCNModel", "DialogModel", "load_model"]
