"""A model's words as the tokenizer's ids: copied unknown words are spelled out in bytes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.generation import BaseStreamer

from ..batching import padded
from ..tokenization import END_ID, PAD_ID, ExtendedVocabulary, spell
from ..words import GLUE


class Speller(NamedTuple):
    """Spells the reply to one conversation."""

    vocabulary: ExtendedVocabulary
    continues_text: bool

    def word(self, word_id: int, is_first: bool) -> list[int]:
        # Decoding strips a reply's leading space, unless something invisible comes before it.
        lead = spell(GLUE + " ") if is_first and self.continues_text else []
        return lead + self.vocabulary.tokenizer_ids(word_id)

    def reply(self, word_ids: list[int]) -> list[list[int]]:
        """The ids of each word, up to the end of the turn."""
        length = word_ids.index(END_ID) + 1 if END_ID in word_ids else len(word_ids)
        return [self.word(word, index == 0) for index, word in enumerate(word_ids[:length])]

    def scores(self, word_ids: list[int], scores: Tensor) -> Tensor:
        """Scores by word [words, extended] as scores by id [ids, vocabulary].

        A spelled word's first id takes its score, and its other ids are certain. The unknown
        words that were not chosen pool their scores in the padding id, so each row keeps its sum.
        """
        size = len(self.vocabulary.vocabulary)
        rows = []
        for word, spelling, row in zip(word_ids, self.reply(word_ids), scores, strict=False):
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


def spell_replies(spellers: Sequence[Speller], word_ids: list[list[int]]) -> Tensor:
    replies = (speller.reply(words) for speller, words in zip(spellers, word_ids, strict=True))
    return padded([[token for word in reply for token in word] for reply in replies])


def spell_scores(
    spellers: Sequence[Speller],
    word_ids: list[list[int]],
    scores: tuple[Tensor, ...],
    beams: Tensor | None,
) -> tuple[Tensor, ...]:
    """One [replies, vocabulary] tensor for each id of `spell_replies`, along each reply's beam."""
    stacked = torch.stack(scores, 1)  # [rows, steps, extended]
    if beams is not None:
        stacked = stacked[beams.long(), torch.arange(beams.shape[1], device=beams.device)]
    rows = list(map(Speller.scores, spellers, word_ids, stacked))
    table = pad_sequence(rows, padding_value=-torch.inf)  # [ids, replies, vocabulary]
    for index, row in enumerate(rows):
        table[len(row) :, index, PAD_ID] = 0
    return tuple(table)


class SpellingStreamer(BaseStreamer):
    """Hands a caller's streamer the real prompt, and then whole words."""

    def __init__(self, streamer: BaseStreamer, prompt: Tensor, spellers: Sequence[Speller]) -> None:
        self.streamer, self.prompt, self.spellers = streamer, prompt, spellers
        self.steps = 0

    def put(self, value: Tensor) -> None:
        if self.steps == 0:
            self.streamer.put(self.prompt.cpu())
        else:
            words = zip(self.spellers, value.tolist(), strict=True)
            ids = padded([speller.word(word, self.steps == 1) for speller, word in words])
            self.streamer.put(ids[0] if len(ids) == 1 else ids)
        self.steps += 1

    def end(self) -> None:
        self.streamer.end()
