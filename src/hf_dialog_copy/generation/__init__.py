from .mixin import DialogGenerationMixin
from .prompt import as_chat
from .state import DecoderState

__all__ = ["DecoderState", "DialogGenerationMixin", "as_chat"]
