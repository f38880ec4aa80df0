"""Which words of a turn a model reads, and where they stand in it."""

from functools import lru_cache
from typing import TypeVar

from ..text import Blank
from ..text.words import GLUE, split_words

_AMPLE_WORD_LENGTH = 50  # characters. Only this many for each word of the limit are split at all
_OMITTED = Blank.OMITTED.strip()

Item = TypeVar("Item")


@lru_cache(maxsize=2048)  # the examples of one dialogue share most of their turns
def words_read(text: str, limit: int) -> list[str]:
    """Up to `limit` words, half from each end."""
    words = split_words(_within_reach(text, limit))
    return _ends([word for word in words if word.strip() != _OMITTED], limit)


def spans_read(text: str, limit: int) -> list[tuple[int, int]]:
    """Where in `text` each of `words_read` starts and ends."""
    near, spans, end = _within_reach(text, limit), [], 0
    for word in split_words(near):
        shown = "" if word == GLUE else word.removeprefix(" ")
        start = max(end, near.find(shown, end))
        end = start + len(shown)
        skipped = len(text) - len(near) if start > len(near) // 2 else 0
        if shown != _OMITTED:
            spans.append((start + skipped, end + skipped))
    return _ends(spans, limit)


def _within_reach(text: str, limit: int) -> str:
    reach = limit * _AMPLE_WORD_LENGTH
    return f"{text[:reach]} {text[-reach:]}" if len(text) > 2 * reach else text


def _ends(items: list[Item], limit: int) -> list[Item]:
    half = limit // 2
    return items[:half] + items[len(items) - half :] if len(items) > limit else items


def is_truncated(text: str, limit: int) -> bool:
    return len(text) > limit and len(split_words(text)) > limit
