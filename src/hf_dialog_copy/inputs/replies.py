"""A model's word ids as text, after the last check, and text as word ids."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple, Self

from transformers import TokenizersBackend

from ..privacy import Policy, check_draft
from ..text import Text
from ..text.tokenizer import END_ID, PAD_ID, spell
from ..text.words import GLUE, join_words, split_words
from .encoding import EncodedPrompt


class Reply(NamedTuple):
    """One decoded reply."""

    encoded: EncodedPrompt
    ids: list[int]  # in the extended vocabulary, without the end of the turn
    words: list[str]  # one for each id. The last check leaves "" for a detail's later words
    is_changed: list[bool]  # by that check
    has_ended: bool

    @classmethod
    def of(
        cls,
        encoded: EncodedPrompt,
        decoded: list[int],
        tokenizer: TokenizersBackend,
        policy: Policy | None,
    ) -> Self:
        ids = list(takewhile(lambda word: word not in (END_ID, PAD_ID), decoded))
        words = written = encoded.vocabulary.decode(ids, tokenizer)
        if policy:
            conversation = (turn.content for turn in encoded.prompt.turns)
            words = check_draft(written, conversation, policy, encoded.prompt.begun_words)
        is_changed = list(map(str.__ne__, words, written))
        return cls(encoded, ids, words, is_changed, END_ID in decoded[len(ids) :][:1])

    @property
    def text(self) -> str:
        return join_words(self.words)

    def pieces(self) -> list[str]:
        """Each word as it is shown, so that they join to `text`."""
        return list(Text([GLUE, *self.words]).pieces[1:])

    def spelled(self) -> list[tuple[int, list[int]]]:
        """Each word's id with the tokenizer's ids for it. An unknown word is spelled in bytes."""
        known = self.encoded.vocabulary.vocabulary
        spellings = [[known[word]] if word in known else spell(word) for word in self.words]
        spellings += [[END_ID]] * self.has_ended
        # Decoding strips a reply's leading space, unless something invisible comes before it.
        if spellings and self.encoded.prompt.begun[-1:].strip():
            spellings[0][:0] = spell(GLUE + " ")
        return list(zip([*self.ids, END_ID], spellings, strict=False))


def word_sequences(phrases: Sequence[str]) -> list[list[str]]:
    """Each phrase as the model's words, with and without a space before it."""
    found = [words for phrase in phrases if (words := split_words(phrase.strip()))]
    return found + [[words[0].strip(), *words[1:]] for words in found if words[0][0] == " "]
