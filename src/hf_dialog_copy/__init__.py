"""Draft the next reply in a conversation. Importing this package registers its Auto classes."""

from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

from .configuration import CCNConfig, HRGConfig
from .dialogue import Dialogue, Example, Turn
from .errors import InputError
from .modeling import MODELS, CCNModel, HRGModel
from .retrieval import CaseBank
from .suggestions import suggest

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

for _name, _model in MODELS.items():
    AutoConfig.register(_name, _model.config_class)
    AutoModel.register(_model.config_class, _model)
    AutoModelForCausalLM.register(_model.config_class, _model)
