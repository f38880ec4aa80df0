"""What decoding needs of a network. Every model provides it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Generator, Tensor

from ..configuration import DialogConfig
from ..inputs import EncodedPrompt
from ..inputs.batching import padded
from ..inputs.typed import WordIndex
from .state import DecoderState


class Decoder:
    config: DialogConfig
    vocabulary: dict[str, int]
    acts_seen_in: Callable[[Sequence[str]], list[int]]  # where it has a classifier of acts
    with_suffixes: Callable[..., Tensor]  # where it has aligned copy

    @property
    def device(self) -> torch.device:
        raise NotImplementedError

    @cached_property
    def word_index(self) -> WordIndex:
        return WordIndex(self.vocabulary)

    def initial_state(
        self, prompts: Sequence[EncodedPrompt], generator: Generator | None
    ) -> DecoderState:
        """The decoder's state before it has any input."""
        raise NotImplementedError

    def step(self, ids: Tensor, state: Any) -> tuple[Tensor, Any]:
        """Log-probabilities [B, S, extended vocabulary] after `ids` [B, S], and the next state."""
        raise NotImplementedError

    def greedy_step(self, ids: Tensor, state: Any) -> tuple[Tensor, Any]:
        """The likeliest words [B, 1] after `ids` [B, 1], and the next state."""
        log_probs, state = self.step(ids, state)
        return log_probs.max(-1).indices, state

    def decoder_states(
        self, prompts: Sequence[EncodedPrompt], ids: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """[B, S, H] after each of the inputs `ids` [B, S], and any log-probabilities of acts."""
        raise NotImplementedError

    def source_shares(self, ids: Tensor, state: Any) -> tuple[Tensor, list[list[int]]]:
        """Where each word of one reply came from. `ids` [1, 1 + words] begin with `start`'s.

        Returns the shares [words, 1 + sources] of generating and of copying from each source, and
        for each source the position at which the model attended most to each word.
        """
        return torch.ones(ids.shape[1] - 1, 1), []

    def start(
        self, prompts: Sequence[EncodedPrompt], generator: Generator | None = None
    ) -> tuple[Tensor, DecoderState]:
        """The arguments of the first `step`, after any words of the reply that are already typed.

        Args:
            generator: Draws any latent variable. Without one, the conversation fixes it.
        """
        state = self.initial_state(prompts, generator)
        ids = padded([prompt.decoder_ids[::-1] for prompt in prompts]).flip(1).to(self.device)
        for column in ids[:, :-1].T:  # they are padded on the left
            is_padding = column == self.config.pad_token_id
            state = self.step(column[:, None], state)[1].keep(is_padding, state)
        return ids[:, -1:], state
