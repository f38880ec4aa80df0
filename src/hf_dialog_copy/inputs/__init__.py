"""Messages and cases to tensors, and a model's ids back to text."""

from .chats import Chat, Prompt, as_chat, read_chat, spoken_in, with_facts
from .encoding import EncodedPrompt, encode_prompt
from .replies import Reply

__all__ = [
    "Chat",
    "EncodedPrompt",
    "Prompt",
    "Reply",
    "as_chat",
    "encode_prompt",
    "read_chat",
    "spoken_in",
    "with_facts",
]
