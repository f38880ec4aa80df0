"""What became of the suggestions, judged by the reply that was sent."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from ..text import bare_words

_LEAST_KEPT = 0.5  # of a suggestion's characters, for a reply to be an edit of it
_MAX_WORDS = 1000


class Outcome(NamedTuple):
    name: Literal["accepted", "edited", "ignored"]
    characters: int  # of the reply, without its spaces
    saved: int  # of those, that a suggestion supplied


def outcome_of(offered: Sequence[str], sent: str) -> Outcome:
    """
    >>> outcome_of(["It ships today."], "It ships tomorrow.")
    Outcome(name='edited', characters=16, saved=8)
    """
    words = bare_words(sent)
    size, best = sum(map(len, words)), 0
    for offer in map(bare_words, offered):
        if offer == words:
            return Outcome("accepted", size, size)
        blocks = SequenceMatcher(None, words[:_MAX_WORDS], offer[:_MAX_WORDS]).get_matching_blocks()
        kept = sum(len(word) for start, _, count in blocks for word in words[start : start + count])
        if kept >= _LEAST_KEPT * sum(map(len, offer)):
            best = max(best, kept)
    return Outcome("edited" if best else "ignored", size, best)
