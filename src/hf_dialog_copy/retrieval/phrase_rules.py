"""Applies the lead's retired and replaced phrases to any text."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from ..store.phrases import PhraseRule
from ..text.phrases import PhraseKey, find_phrase, may_hold, phrase_key, replace_phrase
from ..text.sentences import split_sentences
from .gaps import joined, kept_places

_TELLING = 3  # words. Fewer could begin anything


class PhraseRules:
    """It outlives a snapshot, so that each reply is searched only once."""

    def __init__(self, rules: Sequence[PhraseRule] = ()) -> None:
        self.rules, self._keys = tuple(rules), [phrase_key(rule.old) for rule in rules]
        self.replacements = [rule.new for rule in rules if rule.new]
        self._known: dict[str, tuple[str, tuple[int, ...]]] = {}

    def applied_to(self, text: str) -> str:
        """A retired phrase takes its whole sentence with it."""
        for rule, key in zip(self.rules, self._keys, strict=True):
            if found := list(find_phrase(text, key)):
                text = (
                    replace_phrase(text, rule.old, rule.new) if rule.new else _without(text, found)
                )
        return text

    def edits(self, replies: Iterable[str]) -> tuple[dict[str, str], list[PhraseKey]]:
        """What becomes of the replies that change, and the runs of words that no draft may hold.

        A draft can piece an old phrase together from other sentences. So the shortest start of it
        that no reply now holds is ruled out, before it has said anything that is out of date.
        """
        read = {reply: self._read(reply) for reply in replies} if self.rules else {}
        held = zip(*{lengths for _, lengths in read.values()}, [0] * len(self._keys), strict=True)
        banned = [
            key[: max(_TELLING, longest + 1)]
            for key, longest in zip(self._keys, map(max, held), strict=True)
            if longest < len(key)
        ]
        return {reply: new for reply, (new, _) in read.items() if new != reply}, banned

    def _read(self, reply: str) -> tuple[str, tuple[int, ...]]:
        if reply not in self._known:
            new = self.applied_to(reply)
            self._known[reply] = new, tuple(_longest_start(new, key) for key in self._keys)
        return self._known[reply]


def _longest_start(text: str, key: PhraseKey) -> int:
    """How many of the phrase's first words the text holds together, if that is a telling number."""
    lengths = range(len(key), min(_TELLING, len(key)) - 1, -1)
    if not may_hold(text, key[:_TELLING]):
        return 0
    return next((length for length in lengths if any(find_phrase(text, key[:length]))), 0)


def _without(text: str, spans: Sequence[tuple[int, int]]) -> str:
    sentences = split_sentences(text)
    bounds = pairwise(accumulate(map(len, sentences), initial=0))
    are_kept = [not any(a < end and start < b for a, b in spans) for start, end in bounds]
    return joined(sentences, kept_places(sentences, are_kept))
