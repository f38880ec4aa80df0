"""Conversations and cases as tensors, the same way in training and in generation."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from .configuration import DialogConfig
from .dialogue import Turn
from .reading import words_read
from .tokenization import END_ID, PAD_ID, SAYS_ID, ExtendedVocabulary

IGNORED = -100  # the label of a position that adds no loss


class EncodedTurn(NamedTuple):
    role: int
    ids: tuple[int, ...]


Passage = list[EncodedTurn]  # a context, or one case


class Row(NamedTuple):
    """One conversation with its cases, and the ids given to their unknown words."""

    context: Passage
    cases: list[Passage]
    vocabulary: ExtendedVocabulary

    def dice(self) -> torch.Generator:
        """Random numbers that are always the same for this conversation."""
        return torch.Generator().manual_seed(zlib.crc32(repr(self.context).encode()))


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
        return cls(
            words=torch.tensor(list(chain.from_iterable(turn.ids for turn in turns))),
            lengths=torch.tensor(lengths),
            roles=torch.tensor([turn.role for turn in turns]),
            turn_index=torch.from_numpy(turn_index),
            word_index=padded(word_index, -1),
            word_turn=padded(word_turn, 0),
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


def encode_row(
    context: Sequence[Turn],
    cases: Sequence[Sequence[Turn]],
    vocabulary: dict[str, int],
    config: DialogConfig,
) -> Row:
    extended = ExtendedVocabulary(vocabulary)
    roles, words, case_turns = config.roles, config.max_turn_words, config.case_turns + 1

    def encode(turns: Sequence[Turn]) -> Passage:
        return [
            EncodedTurn(roles.index(role), (*extended.encode(words_read(text, words)), END_ID))
            for role, text, _ in turns
        ]

    context = context[-config.max_turns :]
    if limit := config.max_context_words:
        totals = accumulate(1 + len(words_read(turn.content, words)) for turn in reversed(context))
        context = context[-max(1, sum(total <= limit for total in totals)) :]
    read = encode(context)
    return Row(read, [encode(case[-case_turns:]) for case in cases], extended)


def contexts_of(rows: Sequence[Row]) -> Passages:
    return Passages.of([[row.context] for row in rows])


def sources_of(rows: Sequence[Row]) -> dict[str, Passages]:
    """The `context` and `cases` arguments of a model."""
    return {
        "context": contexts_of(rows),
        "cases": Passages.of([row.cases for row in rows]),
    }


def reply_ids(replies: Sequence[str], vocabulary: dict[str, int], config: DialogConfig) -> Tensor:
    """[B, S] as a decoder's inputs."""
    encode, limit = ExtendedVocabulary(vocabulary).encode, config.max_reply_words
    return padded([[SAYS_ID, *encode(words_read(reply, limit))] for reply in replies])
