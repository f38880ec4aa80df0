"""Reasons to doubt a reply that shares much wording with the likely ones, and may yet mislead."""

from collections.abc import Sequence
from math import exp

import numpy as np
import regex

from ..retrieval.usage import WordUsage, stems_of
from ..text import Text

_COMMON = 2.5  # the rarity up to which a word says nothing in particular
_BY_ECHO, _BY_RARITY, _BY_CLAIM, _BY_BLANK = 2.0, 0.1, 1.0, 0.2
# The model cannot know what the agent has done. In other languages, only the other doubts apply.
_reports_action = regex.compile(
    r"\b(?:(?:i|we) (?:have|had)|(?:i|we)['’]ve|(?:has|have) been|as i)"
    r"(?: (?:just|now|already|also|successfully))* "
    r"(?!under|been|interested|pleased|delighted)"
    r"(?:\w+ed|sent|made|reset|set|done|given|found|put|check)\b|已经?(?:为|帮|给)[您你]",
    regex.I,
).search


class Doubts:
    """For the replies to one conversation, whose turns are `said`."""

    def __init__(self, usage: WordUsage, said: Sequence[str]) -> None:
        self.usage, self._said = usage, frozenset().union(*map(stems_of, said))

    def off_topic(self, reply: str) -> float:
        """How far it restates what some other customer said, as in "So you cannot log in?"."""
        return self.usage.echo(stems_of(reply) - self._said)

    def trust(self, reply: str, references: Sequence[str], weights: np.ndarray) -> float:
        """From 0 to 1. Rare words lower it, unless the other likely replies hold them too."""
        others = list(zip(map(stems_of, references), weights.tolist(), strict=True))
        unsupported = sum(
            excess * (1 - sum(weight for stems, weight in others if stem in stems))
            for stem in sorted(stems_of(reply) - self._said)
            if (excess := self.usage.rarity(stem) - _COMMON) > 0
        )
        blanks = len(Text.of(reply).blanks())
        is_claim = bool(_reports_action(reply))
        return exp(
            -_BY_ECHO * self.off_topic(reply)
            - _BY_RARITY * unsupported
            - _BY_CLAIM * is_claim
            - _BY_BLANK * blanks
        )
