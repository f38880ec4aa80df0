"""Replies drawn with a conversation's own dice, so that no other thread can change them."""

from collections.abc import Iterable
from itertools import takewhile

import torch
from torch import Tensor

from ..batching import Row
from ..generation.loop import decode
from ..modeling import DialogModel
from ..tokenization import END_ID, SAYS_ID


class Sampler:
    def __init__(self, model: DialogModel, row: Row, act: int | None) -> None:
        self.model, self.row, self.act, self.dice = model, row, act, row.dice()
        self.limit = model.generation_config.max_new_tokens or model.config.max_reply_words
        self.start = model.begin([row], [act])

    def usual(self) -> list[int]:
        return _replies(decode(self.model, self._first_ids(1), self.start, self.limit))[0]

    def draw(self, count: int, temperature: float = 1, words: int | None = None) -> list[list[int]]:
        """Replies whose first `words`, or all, are sampled. The rest are the likeliest."""
        first_ids = self._first_ids(count)
        if self.model.config.has_latent:
            start = self.model.begin([self.row] * count, [self.act] * count, self.dice)
        else:
            start = self.start.select(torch.zeros_like(first_ids[:, 0]))
        draws = torch.rand(count, 1 + self.limit, 1, 1, generator=self.dice).to(first_ids.device)

        def choose(logits: Tensor, rows: Tensor, step: int) -> Tensor:
            if words is not None and step > words:
                return logits.max(-1).indices
            totals = (logits / temperature).softmax(-1).cumsum(-1)
            below = 0.9999 * draws[rows, step] * totals[..., -1:]  # so never past the last word
            return torch.searchsorted(totals, below, right=True)[..., 0]

        return _replies(decode(self.model, first_ids, start, self.limit, choose))

    def _first_ids(self, count: int) -> Tensor:
        return torch.full((count, 1), SAYS_ID, device=self.model.device)


def _replies(sequences: Tensor) -> list[list[int]]:
    def until_end(ids: Iterable[int]) -> list[int]:
        return list(takewhile(END_ID.__ne__, ids))

    return list(map(until_end, sequences[:, 1:].tolist()))
