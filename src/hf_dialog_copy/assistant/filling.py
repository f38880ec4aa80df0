"""Fills the blanks of past replies with this conversation's details, where the model is certain."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from ..inputs.batching import padded
from ..privacy import Policy
from ..text import Blank, Text, is_unspaced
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
                    if blank == Blank.NAME and not is_unspaced(text.words[start])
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
        # In "订单[number]", the network expects the glue that comes before digits there.
        spaced = [
            reply.spaced({n for n, _, b in reply.blanks() if self._is_spaced(b)})
            for reply in replies
        ]
        ids = padded([vocabulary.peek(words[:_MAX_WORDS]) for words, _ in spaced])
        log_probs = self.sampler.log_probs(ids.to(self.sampler.first_ids.device))
        return [
            {
                place: Filling(min(texts), word)
                for place, _, blank in reply.blanks()
                for word, texts in self._details.get(blank, {}).items()
                if moved[place] < _MAX_WORDS
                and len(texts) == 1
                and self._is_certain(its[moved[place]], word, blank)
            }
            for reply, (_, moved), its in zip(replies, spaced, log_probs, strict=True)
        ]

    def _is_spaced(self, blank: str) -> bool:
        return any(not is_unspaced(min(texts)) for texts in self._details.get(blank, {}).values())

    def _is_certain(self, log_probs: Tensor, word: int, blank: str) -> bool:
        """Given that some detail of this kind comes here, or else a blank."""
        rivals = [*self._details[blank], self.sampler.prompt.vocabulary.get(blank)]
        chance = float(log_probs[word].exp())
        return chance >= max(_LIKELY, _CERTAIN * float(log_probs[rivals].exp().sum()))
