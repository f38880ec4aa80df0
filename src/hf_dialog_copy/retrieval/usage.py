"""How agents use each word: how rare it is, and whether they say it only after the customer did."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import log

import regex

from ..dialogue import Dialogue
from ..text import UNSPACED

_TURNS_READ = 20_000
_STEM = 5  # letters, so that "delayed" is "delay"
_ECHO_IF_UNSEEN = 0.3
_find_words = regex.compile(rf"{UNSPACED}{{1,2}}|[\w--{UNSPACED}]+", regex.V1).findall


@lru_cache(maxsize=8192)
def stems_of(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM] for word in _find_words(text.casefold()))


class WordUsage:
    def __init__(self, dialogues: Sequence[Dialogue], reply_role: str) -> None:
        turns = sum(len(dialogue.turns) for dialogue in dialogues)
        self._in_replies: Counter[str] = Counter()
        echoed: Counter[str] = Counter()
        heard: Counter[str] = Counter()
        self._replies = 1
        for dialogue in dialogues[:: max(1, turns // _TURNS_READ)]:
            told: set[str] = set()
            for role, text, *_ in dialogue.turns:
                if role != reply_role:
                    told |= stems_of(text)
                    continue
                self._replies += 1
                self._in_replies.update(stems_of(text))
                echoed.update(stems_of(text) & told)
                heard.update(told)
        self._echo = {
            stem: max(0.0, echoed[stem] / (count + 1) - heard[stem] / self._replies)
            for stem, count in self._in_replies.items()
        }

    def echo(self, stems: Iterable[str]) -> float:
        """How far these words are ones that agents take from the customer, as "refund" is."""
        return sum(self._echo.get(stem, _ECHO_IF_UNSEEN) ** 2 for stem in sorted(stems)) ** 0.5

    def rarity(self, stem: str) -> float:
        """Its inverse document frequency among the replies."""
        return log(self._replies / max(1, self._in_replies[stem]))
