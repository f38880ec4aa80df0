"""Replies drawn with a conversation's own dice, so that no other thread can change them."""

from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

import torch
from torch import Tensor

from ..batching import Row
from ..generation.loop import decode
from ..modeling import DialogModel
from ..tokenization import END_ID, SAYS_ID

# From the log-probabilities [R, 1, V] and the step to the words [R, 1].
Policy = Callable[[Tensor, int], Tensor]

_ONE_FIXED_REPLY = {"do_sample": False, "num_return_sequences": 1, "return_dict_in_generate": False}


class Drawn(NamedTuple):
    ids: list[int]  # without the end of the turn
    log_prob: float  # the mean over its words


class Sampler:
    def __init__(self, model: DialogModel, row: Row, act: int | None) -> None:
        self.model, self.row, self.act, self.dice = model, row, act, row.dice()
        self.limit = model.generation_config.max_new_tokens or model.config.max_reply_words
        self.start = model.begin([row], [act])

    def usual(self) -> Drawn:
        """The reply under the model's generation config, such as its beams, but never sampled."""
        first_ids = torch.full((1, 1), SAYS_ID, device=self.model.device)
        ids = self.model.search(first_ids, self.start, None, **_ONE_FIXED_REPLY)
        log_probs = self.model(ids[:, :-1], cache=self.start).logits.gather(2, ids[:, 1:, None])
        return _drawn(ids[0, 1:].tolist(), log_probs.flatten())

    def openings(self, count: int) -> list[Drawn]:
        """The likeliest reply after each of the `count` likeliest first words."""

        def policy(logits: Tensor, step: int) -> Tensor:
            if step > 1:
                return logits.max(-1).indices
            best = logits[:, 0].topk(count)
            possible = best.indices.where(best.values.isfinite(), best.indices[:, :1])
            return possible.diagonal()[:, None]

        return self._run(count, policy)

    def samples(self, count: int, temperature: float) -> list[Drawn]:
        def policy(logits: Tensor, step: int) -> Tensor:
            totals = (logits / temperature).softmax(-1).cumsum(-1)
            draws = torch.rand(len(logits), 1, 1, generator=self.dice).to(logits.device)
            below = 0.9999 * draws * totals[..., -1:]  # so never past the last word
            return torch.searchsorted(totals, below, right=True)[..., 0]

        return self._run(count, policy)

    def _run(self, count: int, policy: Policy) -> list[Drawn]:
        first_ids = torch.full((count, 1), SAYS_ID, device=self.model.device)
        if self.model.config.has_latent and count > 1:
            start = self.model.begin([self.row] * count, [self.act] * count, self.dice)
        else:
            start = self.start.select(torch.zeros_like(first_ids[:, 0]))
        log_probs = torch.zeros(count, self.limit, device=first_ids.device)

        def choose(logits: Tensor, rows: Tensor, step: int) -> Tensor:
            ids = policy(logits, step)
            log_probs[rows, step - 1] = logits[:, 0].gather(1, ids)[:, 0]
            return ids

        sequences = decode(self.model, first_ids, start, self.limit, choose)[:, 1:].tolist()
        return list(map(_drawn, sequences, log_probs.cpu()))


def _drawn(ids: list[int], log_probs: Tensor) -> Drawn:
    words = list(takewhile(END_ID.__ne__, ids))
    return Drawn(words, float(log_probs[: len(words) + 1].mean()))
