"""A model's word ids as text, after the last check, and text as word ids."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple, Self

from transformers import TokenizersBackend

from ..text import Text
from ..text.records import Field
from ..text.sentences import loop_start, whole_sentences
from ..text.tokenizer import END_ID, PAD_ID, spell
from ..text.words import GLUE, join_words, split_words
from .encoding import EncodedPrompt
from .facts import as_shown, filled


class Reply(NamedTuple):
    """One decoded reply."""

    encoded: EncodedPrompt
    ids: list[int]  # in the extended vocabulary, without the end of the turn
    words: list[str]  # one for each id. The last check leaves "" for a detail's later words
    is_changed: list[bool]  # by that check
    has_ended: bool
    is_cut: bool  # so it is not all that the model meant to say
    fillings: dict[int, Field]  # the words that are a record's values

    @classmethod
    def of(
        cls,
        encoded: EncodedPrompt,
        decoded: list[int],
        tokenizer: TokenizersBackend,
        tidy: bool = False,
    ) -> Self:
        """With `tidy`, a reply that loops or runs out of room is cut back to its last sentence."""
        ids = list(takewhile(lambda word: word not in (END_ID, PAD_ID), decoded))
        written = encoded.vocabulary.decode(ids, tokenizer)
        has_ended = END_ID in decoded[len(ids) :][:1]
        count = _sound_length(written, has_ended, encoded) if tidy else len(ids)
        begun, guard = encoded.prompt.begun_words, encoded.guard
        if guard:
            count = guard.sound_length(written[:count], begun, has_ended and tidy)
        is_cut, ids, written = count < len(ids) or not has_ended, ids[:count], written[:count]
        is_cut = is_cut or bool(guard and not guard.may_end(written, begun))
        words = guard.checked(written, begun) if guard else written
        is_changed = list(map(str.__ne__, words, written))
        found = encoded.facts.fillings([*begun, *words]).items()
        fillings = {place - len(begun): field for place, field in found if place >= len(begun)}
        return cls(encoded, ids, filled(words, fillings), is_changed, has_ended, is_cut, fillings)

    @property
    def text(self) -> str:
        """With any start that was typed."""
        prompt = self.encoded.prompt
        return "".join([prompt.begun, prompt.ending, *map(as_shown, self.pieces())])

    @property
    def template(self) -> str:
        """The same, but a placeholder that nothing filled is still one word."""
        prompt = self.encoded.prompt
        return "".join([prompt.begun, prompt.ending, *self.pieces()])

    def pieces(self) -> list[str]:
        """Each of its own words as it is shown."""
        prompt = self.encoded.prompt
        has_space = (prompt.begun + prompt.ending)[-1:] in ("", " ")
        before = GLUE if has_space else prompt.begun_words[-1]
        return list(Text([before, *self.words]).pieces[1:])

    def spelled(self) -> list[tuple[int, list[int]]]:
        """Each word's id with the tokenizer's ids for it. An unknown word is spelled in bytes."""
        known = self.encoded.vocabulary.vocabulary
        spellings = [[known[w]] if w in known else spell(w) for w in map(as_shown, self.words)]
        spellings += [[END_ID]] * self.has_ended
        # Decoding strips a reply's leading space, unless something invisible comes before it.
        prompt = self.encoded.prompt
        if spellings and prompt.begun[-1:].strip():
            spellings[0][:0] = spell(f"{GLUE} {prompt.ending}")
        return list(zip([*self.ids, END_ID], spellings, strict=False))


def _sound_length(words: list[str], has_ended: bool, encoded: EncodedPrompt) -> int:
    """How many words come before any loop and any unfinished sentence."""

    def is_meant(stretch: str) -> bool:
        return any(join_words([stretch]) in case[-1].content for case in encoded.case_turns)

    loop = loop_start(words, is_meant)
    if loop is None and has_ended:
        return len(words)
    return whole_sentences(words[:loop]) or len(words[:loop])


def word_sequences(phrases: Sequence[str]) -> list[list[str]]:
    """Each phrase as the model's words, with and without a space before it."""
    found = [words for phrase in phrases if (words := split_words(phrase.strip()))]
    return found + [[words[0].strip(), *words[1:]] for words in found if words[0][0] == " "]
