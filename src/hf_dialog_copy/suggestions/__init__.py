from .drafts import MAX_SUGGESTIONS, Suggestion, Suggestions, first_replies, suggest
from .origins import SOURCES, Word
from .sources import Case, Place

__all__ = [
    "MAX_SUGGESTIONS",
    "SOURCES",
    "Case",
    "Place",
    "Suggestion",
    "Suggestions",
    "Word",
    "first_replies",
    "suggest",
]
