"""Fills the blanks of past replies with this conversation's details, where the model is certain."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from ..inputs.batching import padded
from ..privacy import Policy
from ..text import Blank, Text
from .sampling import Sampler

_CERTAIN, _LIKELY = 0.8, 0.1
_CHARACTERS = 2000  # of each turn, from its end
_MAX_WORDS = 256


class Filling(NamedTuple):
    value: str
    first_id: int  # in the prompt's extended vocabulary


class Filler:
    def __init__(self, sampler: Sampler, policy: Policy | None) -> None:
        self.sampler, prompt = sampler, sampler.prompt
        self._details: dict[str, dict[int, set[str]]] = {}  # by blank, and then by first word
        read = {word for turn in prompt.context for word in turn.ids}
        for turn in prompt.prompt.turns[-len(prompt.spoken) :] if policy else ():
            assert policy
            text, spans = policy.read(turn.content[-_CHARACTERS:])
            for start, end, blank in [*spans, *policy.specifics_in(text, (), spans)]:
                # A reply may use either part of a name, but only the whole of any other detail.
                parts = (
                    [(n, n + 1) for n in text.visible(start, end)]
                    if blank == Blank.NAME
                    else [(start, end)]
                )
                for first, last in parts:
                    if (word := prompt.vocabulary.get(text.words[first])) in read:
                        by_word = self._details.setdefault(blank, {})
                        by_word.setdefault(word, set()).add(text.between(first, last))

    def may_fill(self, reply: str) -> bool:
        return any(blank.strip() in reply for blank in self._details if blank != Blank.OMITTED)

    def fillings(self, replies: Sequence[Text]) -> list[dict[int, Filling]]:
        """For each reply, what goes in place of which words.

        The model was taught to copy a detail where the conversation held it, and otherwise to
        write a blank. So it can tell the customer's phone number from the courier's.
        """
        if not replies:
            return []
        vocabulary = self.sampler.prompt.vocabulary
        ids = padded([vocabulary.peek(reply.words[:_MAX_WORDS]) for reply in replies])
        log_probs = self.sampler.log_probs(ids.to(self.sampler.first_ids.device))
        return [
            {
                place: Filling(min(texts), word)
                for place, _, blank in reply.blanks()
                for word, texts in self._details.get(blank, {}).items()
                if place < _MAX_WORDS
                and len(texts) == 1
                and self._is_certain(its[place], word, blank)
            }
            for reply, its in zip(replies, log_probs, strict=True)
        ]

    def _is_certain(self, log_probs: Tensor, word: int, blank: str) -> bool:
        """Given that some detail of this kind comes here, or else a blank."""
        rivals = [*self._details[blank], self.sampler.prompt.vocabulary.get(blank)]
        chance = float(log_probs[word].exp())
        return chance >= max(_LIKELY, _CERTAIN * float(log_probs[rivals].exp().sum()))
