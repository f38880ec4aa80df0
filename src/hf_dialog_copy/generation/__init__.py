from .mixin import DialogGenerationMixin
from .prompt import Chat, as_chat, read_chat, role_of
from .state import DecoderState

__all__ = ["Chat", "DecoderState", "DialogGenerationMixin", "as_chat", "read_chat", "role_of"]
