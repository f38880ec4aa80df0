"""Whether agents went on to say what was marked reliable. It stands in for reading the drafts."""

from collections.abc import Sequence

import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

_SAME = 0.6  # the F1 of two sentences' content words
_split = regex.compile(r"\n+|(?<=[.!?])\s+(?=\p{Lu})|(?<=[。！？])").split
_find_words = regex.compile(r"\p{Han}|[\p{L}\p{N}--\p{Han}]+", regex.V1).findall


def suggestions_said(shown: Sequence[Sequence[str]], replies: Sequence[str]) -> dict[str, float]:
    """Four shares from 0 to 100, for each turn's reliable suggestions and its true reply.

    They are of the turns with any suggestion `shown`, the `turns` with one that was said, the
    true `text` that the longest of those covers, and the `first` ones that were said.

    >>> suggestions_said([["Your lamp ships today."], []], ["The lamp ships today. Bye.", "No."])
    {'shown': 50.0, 'turns': 50.0, 'text': 72.4, 'first': 100.0}
    """
    pairs = zip(shown, replies, strict=True)
    turns = [[_characters_said(text, reply) for text in texts] for texts, reply in pairs if texts]
    counts = {
        "shown": (len(turns), len(replies)),
        "turns": (sum(map(any, turns)), len(replies)),
        "text": (sum(map(max, turns)), sum(map(len, replies))),
        "first": (sum(first > 0 for first, *_ in turns), len(turns)),
    }
    return {name: round(100 * part / max(1, whole), 1) for name, (part, whole) in counts.items()}


def _characters_said(suggestion: str, reply: str) -> int:
    """0 unless each of its sentences is like a different one of the reply's."""
    unused, total = _sentences(reply), 0
    for words, length in _sentences(suggestion):
        scores = [2 * len(words & other) / (len(words) + len(other)) for other, _ in unused]
        if not scores or max(scores) < _SAME:
            return 0
        total += min(length, unused.pop(scores.index(max(scores)))[1])
    return total


def _sentences(text: str) -> list[tuple[set[str], int]]:
    """The content words and the length of each. One with only stop words keeps those."""
    found = ((set(_find_words(part.lower())), len(part.strip())) for part in _split(text))
    return [(words - ENGLISH_STOP_WORDS or words, length) for words, length in found if words]
