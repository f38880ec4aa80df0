from .base import DialogModel
from .ccn import CCNModel
from .hrg import HRGModel
from .registry import MODELS, load_model, model_type_of

__all__ = ["MODELS", "CCNModel", "DialogModel", "HRGModel", "load_model", "model_type_of"]
