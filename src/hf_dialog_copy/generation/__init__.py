from .mixin import DialogGenerationMixin
from .prompt import Chat, as_chat, read_chat, spoken_in
from .state import DecoderState

__all__ = ["Chat", "DecoderState", "DialogGenerationMixin", "as_chat", "read_chat", "spoken_in"]
