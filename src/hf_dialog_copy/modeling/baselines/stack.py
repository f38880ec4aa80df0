"""What the baselines without recurrence share. They decode the whole reply again at each step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn

from ...configuration.flat import StackConfig
from ...generation import DecoderState
from ...inputs import EncodedPrompt
from ...inputs.batching import IGNORE_INDEX, Passages, contexts_of
from ...text.tokenizer import PAD_ID
from ..base import DialogModel, DialogOutput
from ..layers.generator import Generator
from ..layers.ragged import length_groups, take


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

    def initial_state(
        self, prompts: Sequence[EncodedPrompt], generator: torch.Generator | None
    ) -> StackState:
        return self.encode(contexts_of(prompts).to(self.device))

    def decode(self, ids: Tensor, state: StackState) -> tuple[Tensor, StackState]:
        written = torch.cat([state.written, ids], 1)[:, -self.max_positions :]
        is_word = written != PAD_ID
        packed = written.gather(1, is_word.byte().argsort(dim=1, descending=True, stable=True))
        states = self.decode_words(self.embed(packed), state.memory, state.present)
        places = (is_word.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :, None]
        return self.dropout(states.take_along_dim(places, 1)), replace(state, written=written)

    def step(self, ids: Tensor, state: StackState) -> tuple[Tensor, StackState]:
        states, state = self.decode(ids, state)
        log_probs = self.generator.log_probs(states.flatten(0, 1), self.embedding.weight)
        return log_probs.unflatten(0, ids.shape), state

    def training_loss(self, ids: Tensor, labels: Tensor, context: Passages) -> DialogOutput:
        states, targets = [], []
        for rows in length_groups((context.word_index >= 0).sum(1), min_size=12):
            group = rows, slice(int((ids[rows] != PAD_ID).sum(1).max()))
            its_states, _ = self.decode(ids[group], self.encode(context, rows))
            wanted = (labels[group] != IGNORE_INDEX).flatten().nonzero()[:, 0]
            states.append(take(its_states.flatten(0, 1), wanted))
            targets.append(labels[group].flatten()[wanted])
        table = self.embedding.weight
        log_prob = self.generator.log_prob(torch.cat(states), table, torch.cat(targets))
        return DialogOutput(loss=-log_prob.sum() / max(1, len(log_prob)))
