"""Two-level attention over a source: which turn, and which of its words (Eq. 3-4)."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Memory(NamedTuple):
    """An encoded source: B rows of N words in T turns. A row without any source holds zeros."""

    ids: Tensor  # [B, N]
    padding: Tensor  # [B, 1, N] to add to the words' scores
    words: Tensor  # [B, N, H] h^d
    turns: Tensor  # [B, T, H] C^d
    word_turn: Tensor  # [B, 1, N] the turn of each word
    static_log_attention: Tensor  # [B, 1, N] log a^u of Eq. 2

    def select(self, rows: Tensor) -> "Memory":
        return Memory(*(tensor.index_select(0, rows) for tensor in self))


class AttentionOutput(NamedTuple):
    """What attention found in a source, at each decoding step."""

    ids: Tensor  # [..., N]
    log_attention: Tensor  # [..., N] log A^d
    word: Tensor  # [..., H] h^d_t
    turn: Tensor  # [..., H] C^d_t

    def at(self, steps: Tensor) -> "AttentionOutput":
        """Only the `steps` [M] of the flattened [B, S]."""
        return AttentionOutput(*(tensor.flatten(0, 1).index_select(0, steps) for tensor in self))

    @staticmethod
    def joined(outputs: Iterable["AttentionOutput"]) -> "AttentionOutput":
        return AttentionOutput(*map(torch.cat, zip(*outputs, strict=True)))


def copy_cues(ids: Tensor, written: Tensor, earlier: Tensor) -> Tensor:
    """Hints [B, S, 3, N] for each source word `ids` [B, 1, N], after each of `written` [B, S].

    They say that it follows the word just written, that it is already written, and that it follows
    the two words just written. `earlier` [B, 1, 3, N] are those of the step before.
    """
    followed, repeated, _ = earlier.unbind(2)
    same = (written[:, :, None] == ids).float()  # [B, S, N]
    follows = same.roll(1, 2)  # the word that wraps round is an end of turn, never an input
    if written.shape[1] > 1:
        followed, same = torch.cat([followed, follows[:, :-1]], 1), same.cumsum(1).sign()
    return torch.stack([follows, same.maximum(repeated), follows * followed.roll(1, 2)], 2)


class CopyAttention(nn.Module):
    def __init__(self, size: int, static_words: bool, cues: int = 2) -> None:
        super().__init__()
        self.scale = size**-0.5
        self.turn_query = nn.Linear(size, size)
        self.word_query = None if static_words else nn.Linear(size, size)
        self.cue_weights = None if static_words else nn.Linear(size, cues)

    def forward(self, states: Tensor, memory: Memory, cues: Tensor) -> AttentionOutput:
        """Read `memory` from each of the decoder's `states` [B, S, H]."""
        word_turn = memory.word_turn.expand(-1, states.shape[1], -1)  # [B, S, N]
        turn_scores = self.turn_query(states).bmm(memory.turns.mT).float()  # Eq. 3
        # Eq. 4: a sum of scores under one softmax is the product of the two levels.
        scores = memory.padding.add(turn_scores.gather(2, word_turn), alpha=self.scale)
        word_query, cue_weights = self.word_query, self.cue_weights
        if word_query is None or cue_weights is None:
            scores = scores + memory.static_log_attention
        else:
            scores = scores.add(word_query(states).bmm(memory.words.mT), alpha=self.scale)
            scores = scores + (cue_weights(states).unsqueeze(3) * cues).sum(2)

        log_attention = scores.log_softmax(-1)
        attention = scores.softmax(-1)
        turn_attention = torch.zeros_like(turn_scores).scatter_add_(2, word_turn, attention)
        return AttentionOutput(
            ids=memory.ids.unsqueeze(1).expand_as(word_turn),
            log_attention=log_attention,
            word=attention.to(memory.words.dtype).bmm(memory.words),
            turn=turn_attention.to(memory.turns.dtype).bmm(memory.turns),
        )
