"""Encoded prompts as the tensors of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ..configuration import DialogConfig
from ..text.tokenizer import END_ID, PAD_ID, SAYS_ID, ExtendedVocabulary
from .encoding import EncodedPrompt, EncodedTurn, Passage
from .records import FEATURES_A_FIELD
from .truncation import words_read

IGNORE_INDEX = -100  # the label of a position that adds no loss


@dataclass
class Passages:
    """A batch's contexts, or its cases. A turn that several rows share is held once.

    Sizes: W words in U distinct turns; B rows of up to P passages, T turns each, N words in all.
    """

    words: Tensor  # [W] ids, turn after turn
    lengths: Tensor  # [U] words in each turn
    roles: Tensor  # [U]
    turn_index: Tensor  # [B, P, T] into the U turns; -1 is padding
    word_index: Tensor  # [B, N] into the W words; -1 is padding
    word_turn: Tensor  # [B, N] which of the row's P * T turns holds the word
    fields: Tensor  # [F] which of the W words are the fields of records
    features: Tensor  # [F, K] of those

    @classmethod
    def of(cls, rows: Sequence[Sequence[Passage]]) -> Self:
        turns = list(dict.fromkeys(turn for row in rows for passage in row for turn in passage))
        turns = turns or [EncodedTurn(0, (END_ID,))]  # an encoder needs something to run on
        number = {turn: index for index, turn in enumerate(turns)}
        lengths = [len(turn.ids) for turn in turns]
        starts = [0, *accumulate(lengths)]

        width = max(1, *map(len, rows))
        depth = max((len(passage) for row in rows for passage in row), default=1)
        turn_index = np.full((len(rows), width, depth), -1)
        word_index: list[list[int]] = [[] for _ in rows]
        word_turn: list[list[int]] = [[] for _ in rows]
        for b, row in enumerate(rows):
            for p, passage in enumerate(row):
                for t, turn in enumerate(passage):
                    turn_index[b, p, t] = u = number[turn]
                    word_index[b] += range(starts[u], starts[u + 1])
                    word_turn[b] += [p * depth + t] * lengths[u]
        in_records = [
            s + n for s, t in zip(starts, turns, strict=False) for n in range(len(t.features))
        ]
        features = [its for turn in turns for its in turn.features]
        return cls(
            words=torch.tensor(list(chain.from_iterable(turn.ids for turn in turns))),
            lengths=torch.tensor(lengths),
            roles=torch.tensor([turn.role for turn in turns]),
            turn_index=torch.from_numpy(turn_index),
            word_index=padded(word_index, -1),
            word_turn=padded(word_turn, 0),
            fields=torch.tensor(in_records, dtype=torch.long),
            features=torch.tensor(features, dtype=torch.long).view(-1, FEATURES_A_FIELD),
        )

    def word_roles(self) -> Tensor:
        """[W] the role of each word's turn."""
        return self.roles.repeat_interleave(self.lengths, output_size=len(self.words))

    def to(self, *args: Any, **kwargs: Any) -> Self:
        return type(self)(*(getattr(self, f.name).to(*args, **kwargs) for f in fields(self)))


def padded(rows: Sequence[Sequence[int]], value: int = PAD_ID) -> Tensor:
    table = np.full((len(rows), max(1, *map(len, rows))), value, dtype=np.int64)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(table)


def contexts_of(prompts: Sequence[EncodedPrompt]) -> Passages:
    return Passages.of([[prompt.context] for prompt in prompts])


def cases_of(prompts: Sequence[EncodedPrompt]) -> Passages:
    return Passages.of([prompt.cases for prompt in prompts])


def acts_of(prompts: Sequence[EncodedPrompt]) -> Tensor:
    """[B] indices in `config.acts`, or -100 where a prompt has no act."""
    return torch.tensor([IGNORE_INDEX if prompt.act is None else prompt.act for prompt in prompts])


def reply_ids(replies: Sequence[str], vocabulary: dict[str, int], config: DialogConfig) -> Tensor:
    """[B, S] as a decoder's inputs."""
    encode, limit = ExtendedVocabulary(vocabulary).encode, config.max_reply_words
    return padded([[SAYS_ID, *encode(words_read(reply, limit))] for reply in replies])
