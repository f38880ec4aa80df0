"""Two-level attention over a source: which turn, and which of its words (Eq. 3-4)."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ..tokenization import PAD_ID

# The log of zero, kept finite so that gradients through it are.
NEVER = -1e9


class Memory(NamedTuple):
    """An encoded source: B rows of N words in T turns."""

    ids: Tensor  # [B, N]
    words: Tensor  # [B, N, H] h^d
    turns: Tensor  # [B, T, H] C^d
    word_turn: Tensor  # [B, N] the turn of each word
    static_log_attention: Tensor  # [B, N] log a^u of Eq. 2

    def select(self, rows: Tensor) -> "Memory":
        return Memory(*(tensor.index_select(0, rows) for tensor in self))


class Reading(NamedTuple):
    """What attention found in a source, at each decoding step."""

    ids: Tensor  # [..., N]
    log_attention: Tensor  # [..., N] log A^d
    word: Tensor  # [..., H] h^d_t
    turn: Tensor  # [..., H] C^d_t

    def at(self, steps: Tensor) -> "Reading":
        """Only the `steps` [M] of the flattened [B, S]."""
        return Reading(*(tensor.flatten(0, 1).index_select(0, steps) for tensor in self))

    @staticmethod
    def joined(readings: Iterable["Reading"]) -> "Reading":
        return Reading(*map(torch.cat, zip(*readings, strict=True)))


def copy_cues(ids: Tensor, written: Tensor, steps: int) -> list[Tensor]:
    """Hints [B, S, N] for each source word, at each of the last `steps` of `written` [B, L].

    They say that it follows the word just written, that it is already written, and that it follows
    the two words just written.
    """
    same = written[:, :, None] == ids[:, None, :]  # [B, L, N]
    follows = pad(same[..., :-1], (1, 0))
    follows_two = follows & pad(follows[:, :-1, :-1], (1, 0, 1, 0))
    repeats = same.cumsum(1, dtype=torch.int16) > 0
    return [cue[:, -steps:].float() for cue in (follows, repeats, follows_two)]


class CopyAttention(nn.Module):
    def __init__(self, size: int, static_words: bool, cues: int = 2) -> None:
        super().__init__()
        self.turn_query = nn.Linear(size, size)
        self.word_query = None if static_words else nn.Linear(size, size)
        self.cue_weights = None if static_words else nn.Linear(size, cues)

    def forward(self, states: Tensor, memory: Memory, cues: list[Tensor]) -> Reading:
        """Read `memory` from each of the decoder's `states` [B, S, H]."""
        scale = states.shape[-1] ** -0.5
        word_turn = memory.word_turn[:, None].expand(-1, states.shape[1], -1)  # [B, S, N]
        turn_scores = (self.turn_query(states) * scale @ memory.turns.mT).float()  # Eq. 3
        if self.word_query is None or self.cue_weights is None:
            word_scores = memory.static_log_attention[:, None]
        else:
            word_scores = self.word_query(states) * scale @ memory.words.mT
            for weight, cue in zip(self.cue_weights(states).split(1, -1), cues, strict=False):
                word_scores = word_scores + weight * cue

        # Eq. 4: a sum of scores under one softmax is the product of the two levels.
        padding = (memory.ids == PAD_ID)[:, None] * NEVER
        log_attention = (turn_scores.gather(2, word_turn) + word_scores + padding).log_softmax(-1)
        # A row without any source reads zeros, whatever padding the batch gave it.
        attention = log_attention.exp() * (memory.ids[:, :1, None] != PAD_ID)
        turn_attention = torch.zeros_like(turn_scores).scatter_add(2, word_turn, attention)
        return Reading(
            ids=memory.ids[:, None].expand_as(word_turn),
            log_attention=log_attention,
            word=attention.to(memory.words.dtype) @ memory.words,
            turn=turn_attention.to(memory.turns.dtype) @ memory.turns,
        )
