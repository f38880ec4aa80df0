"""A model's words as the tokenizer's ids: copied unknown words are spelled out in bytes."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.generation import BaseStreamer

from ..batching import padded
from ..privacy import check_draft
from ..tokenization import END_ID, PAD_ID, ExtendedVocabulary, spell
from ..words import GLUE, split_words
from .prompt import Prompt


def checked_words(
    word_ids: Sequence[int], vocabulary: ExtendedVocabulary, prompt: Prompt, model: Any
) -> list[str]:
    """A reply's words after the last check, which leaves "" where a detail had further words."""
    words = vocabulary.decode(word_ids, model.tokenizer)
    if not (policy := model.case_bank.policy):
        return words
    conversation = (turn.content for turn in prompt.turns)
    return check_draft(words, conversation, policy, split_words(prompt.begun.rstrip()))


class SpelledReply(NamedTuple):
    """One reply, up to the end of its turn."""

    word_ids: list[int]  # as they were decoded
    spellings: list[list[int]]  # the tokenizer's ids for each of them

    @classmethod
    def of(cls, ids: list[int], vocabulary: ExtendedVocabulary, prompt: Prompt, model: Any) -> Self:
        length = ids.index(END_ID) if END_ID in ids else len(ids)
        words = checked_words(ids[:length], vocabulary, prompt, model)
        known = vocabulary.vocabulary
        spellings = [[known[word]] if word in known else spell(word) for word in words]
        spellings += [[END_ID]] * (length < len(ids))
        # Decoding strips a reply's leading space, unless something invisible comes before it.
        if spellings and prompt.begun[-1:].strip():
            spellings[0][:0] = spell(GLUE + " ")
        return cls(ids[: len(spellings)], spellings)

    def scores(self, scores: Tensor, size: int) -> Tensor:
        """Scores by word [words, extended] as scores by id [ids, vocabulary].

        A spelled word's first id takes its score, and its other ids are certain. The unknown
        words that were not chosen pool their scores in the padding id, so each row keeps its sum.
        """
        rows = []
        for word, spelling, row in zip(self.word_ids, self.spellings, scores, strict=False):
            block = _certain(spelling, row[:size])
            if spelling:
                others = row.clone()
                others[word] = -torch.inf
                block[0] = others[:size]
                block[0, PAD_ID] = others[size:].logsumexp(0)
                block[0, spelling[0]] = row[word]
            rows.append(block)
        return torch.cat(rows)


def _certain(ids: list[int], like: Tensor) -> Tensor:
    block = like.new_full((len(ids), len(like)), -torch.inf)
    block[range(len(ids)), ids] = 0
    return block


def spelled_ids(replies: Sequence[SpelledReply]) -> Tensor:
    return padded([list(chain.from_iterable(reply.spellings)) for reply in replies])


def spelled_scores(
    replies: Sequence[SpelledReply], scores: tuple[Tensor, ...], beams: Tensor | None, size: int
) -> tuple[Tensor, ...]:
    """One [replies, `size`] tensor for each of `spelled_ids`, along each reply's beam."""
    stacked = torch.stack(scores, 1)  # [rows, steps, extended]
    if beams is not None:
        stacked = stacked[beams.long(), torch.arange(beams.shape[1], device=beams.device)]
    rows = [reply.scores(its, size) for reply, its in zip(replies, stacked, strict=True)]
    table = pad_sequence(rows, padding_value=-torch.inf)  # [ids, replies, vocabulary]
    for index, row in enumerate(rows):
        table[len(row) :, index, PAD_ID] = 0
    return tuple(table)


def stream(replies: Sequence[SpelledReply], streamer: BaseStreamer) -> None:
    """Hand over finished replies word by word. The last check cannot judge half of a detail."""
    for words in zip_longest(*(reply.spellings for reply in replies), fillvalue=[]):
        if any(words):
            ids = padded(words)
            streamer.put(ids[0] if len(ids) == 1 else ids)
    streamer.end()
