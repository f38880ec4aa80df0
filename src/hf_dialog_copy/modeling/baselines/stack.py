"""What the baselines without recurrence share. They decode the whole reply again at each step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn

from ...batching import IGNORED, Passages, Row, contexts_of
from ...configuration.flat import StackConfig
from ...generation import DecoderState
from ...tokenization import PAD_ID
from ..base import DialogModel, DialogOutput
from ..generator import Generator
from ..ragged import length_groups, take


@dataclass
class StackState(DecoderState):
    memory: Tensor  # [B, N, ...] the context, latest word first
    present: Tensor  # [B, N] false for padding
    written: Tensor  # [B, L] the decoder's inputs so far, with any padding among them

    def select(self, rows: Tensor) -> Self:
        return type(self)(self.memory[rows], self.present[rows], self.written[rows])

    def reorder_cache(self, beams: Tensor) -> None:
        self.written = self.written[beams]

    def keep(self, rows: Tensor, earlier: Self) -> Self:
        return self  # padding is skipped anyway


class StackModel(DialogModel):
    config: StackConfig

    def __init__(self, config: StackConfig) -> None:
        super().__init__(config)
        size = config.embedding_size
        self.max_positions = max(
            config.max_context_words or config.max_turns * (config.max_turn_words + 1),
            config.max_turn_words + 1,
            config.max_reply_words,
        )
        self.roles = nn.Embedding(len(config.roles), size)
        self.generator = Generator(size, size, config.vocab_size, config.common_vocab_size)

    def encode_words(self, words: Tensor, present: Tensor) -> Tensor:
        """The memory of the context's `words` [B, N, E]."""
        raise NotImplementedError

    def decode_words(self, words: Tensor, memory: Tensor, present: Tensor) -> Tensor:
        """The states [B, S, E] after each of the reply's `words` [B, S, E]."""
        raise NotImplementedError

    def encode(self, context: Passages, rows: Tensor | slice = slice(None)) -> StackState:
        """The latest word comes first, so that a position says how long ago a word was said."""
        index = context.word_index[rows]
        lengths = (index >= 0).sum(1, keepdim=True)
        places = lengths - 1 - torch.arange(int(lengths.max()), device=index.device)
        index, present = index.gather(1, places.clamp(min=0)), places >= 0
        roles = self.roles(context.word_roles()[index]) * self.config.embedding_size**0.5
        memory = self.encode_words(self.embed(context.words[index]) + roles, present)
        return StackState(memory, present, written=index[:, :0])

    def start(self, rows: Sequence[Row], acts: Tensor, dice: torch.Generator | None) -> StackState:
        return self.encode(contexts_of(rows).to(self.device))

    def decode(self, ids: Tensor, state: StackState) -> tuple[Tensor, StackState]:
        written = torch.cat([state.written, ids], 1)[:, -self.max_positions :]
        is_word = written != PAD_ID
        packed = written.gather(1, is_word.byte().argsort(dim=1, descending=True, stable=True))
        states = self.decode_words(self.embed(packed), state.memory, state.present)
        places = (is_word.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :, None]
        return self.dropout(states.take_along_dim(places, 1)), replace(state, written=written)

    def forward(
        self,
        input_ids: Tensor,
        context: Passages | None = None,
        labels: Tensor | None = None,
        cache: StackState | None = None,
        return_dict: bool = True,
    ) -> DialogOutput:
        """Score the words of replies. The arguments are those of `CCNModel.forward`."""
        if labels is not None and context is not None:
            return DialogOutput(loss=self.loss(input_ids, context, labels))
        if cache is None:
            raise ValueError("Pass `context` and `labels`, or call `generate` with a prompt.")
        states, cache = self.decode(input_ids, cache)
        logits = self.generator.log_probs(states.flatten(0, 1), self.embedding.weight)
        return DialogOutput(logits=logits.unflatten(0, input_ids.shape), cache=cache)

    def loss(self, ids: Tensor, context: Passages, labels: Tensor) -> Tensor:
        states, targets = [], []
        for rows in length_groups((context.word_index >= 0).sum(1), min_size=12):
            group = rows, slice(int((ids[rows] != PAD_ID).sum(1).max()))
            its_states, _ = self.decode(ids[group], self.encode(context, rows))
            wanted = (labels[group] != IGNORED).flatten().nonzero()[:, 0]
            states.append(take(its_states.flatten(0, 1), wanted))
            targets.append(labels[group].flatten()[wanted])
        table = self.embedding.weight
        log_prob = self.generator.log_prob(torch.cat(states), table, torch.cat(targets))
        return -log_prob.sum() / max(1, len(log_prob))
