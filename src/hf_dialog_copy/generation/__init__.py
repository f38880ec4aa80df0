from .mixin import DialogGenerationMixin
from .state import DecoderState

__all__ = ["DecoderState", "DialogGenerationMixin"]
