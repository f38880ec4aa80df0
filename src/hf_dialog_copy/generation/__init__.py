from .mixin import DialogGenerationMixin
from .prompt import Chat, as_chat, read_chat, runs_in
from .state import DecoderState

__all__ = ["Chat", "DecoderState", "DialogGenerationMixin", "as_chat", "read_chat", "runs_in"]
