from .assistant import ReplyAssistant, complete
from .completions import Completion
from .drafts import MAX_SUGGESTIONS, Suggestion, Suggestions, first_replies, suggest
from .origins import SOURCES, Word
from .sources import Case, Place

__all__ = [
    "MAX_SUGGESTIONS",
    "SOURCES",
    "Case",
    "Completion",
    "Place",
    "ReplyAssistant",
    "Suggestion",
    "Suggestions",
    "Word",
    "complete",
    "first_replies",
    "suggest",
]
