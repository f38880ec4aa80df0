"""A context as the text that a pretrained encoder reads."""

from collections.abc import Sequence

from .retriever import Context

_TURNS, _CHARACTERS_PER_TURN = 3, 400
_ENGLISH_SHARE = 0.99


def text_of(context: Context) -> str:
    """The latest turn comes first, as an encoder cuts off the end."""
    return "\n".join(turn.content[-_CHARACTERS_PER_TURN:] for turn in context[-_TURNS:][::-1])


def looks_english(contexts: Sequence[Context]) -> bool:
    """Whether nearly all letters are in ASCII."""
    sample = contexts[:: max(1, len(contexts) // 1000)]
    letters = [c for context in sample for c in text_of(context) if c.isalpha()]
    return sum(map(str.isascii, letters)) >= _ENGLISH_SHARE * len(letters)
