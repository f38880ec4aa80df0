"""Keeps decoding to the wording that each row's conversation may be offered."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from transformers import LogitsProcessor

from ..inputs import EncodedPrompt
from ..inputs.guard import Cursor, Guard
from ..inputs.typed import WordTable
from .decoder import Decoder

# From the logits [R, 1, V] of the `rows` [R] that go on, and the step, to their words [R, 1].
Choose = Callable[[Tensor, Tensor, int], Tensor]


class _Draft(NamedTuple):
    guard: Guard
    words: WordTable
    cursor: Cursor

    def after(self, number: int) -> "_Draft":
        return self._replace(cursor=self.guard.after(self.cursor, [self.words.text_of(number)]))

    def allows(self, number: int) -> bool:
        return self.guard.allows(self.cursor, self.words.text_of(number))

    def allowed(self) -> np.ndarray:
        keys = self.guard.next_keys(self.cursor)
        return self.words.having(keys if len(keys) > 1 else ())  # marks alone lead nowhere


class WordingConstraint(LogitsProcessor):
    """For one decoding, in which each prompt has the same number of rows."""

    def __init__(self, starts: Sequence[_Draft], end_id: int) -> None:
        self._starts, self._end_id = starts, end_id
        self._rows: dict[int, _Draft] = {}
        self._beams: dict[tuple[int, ...], _Draft] = {}

    @classmethod
    def of(cls, model: Decoder, prompts: Sequence[EncodedPrompt]) -> Self | None:
        """None where any wording may be offered."""
        starts = []
        for prompt in prompts:
            if not (prompt.guard and prompt.guard.limits.runs):
                return None
            words = WordTable(model.word_index, prompt.vocabulary)
            starts.append(
                _Draft(prompt.guard, words, prompt.guard.start(prompt.prompt.begun_words))
            )
        return cls(starts, model.config.eos_token_id)

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        """For the stock loop, whose beams change places."""
        rows = enumerate(input_ids[:, 1:].tolist())
        keys = [(n * len(self._starts) // len(input_ids), *ids) for n, ids in rows]
        self._beams = {
            key: self._beams[key[:-1]].after(key[-1]) if key[1:] else self._starts[key[0]]
            for key in keys
        }
        return self._masked([self._beams[key] for key in keys], scores)

    def choose(self, logits: Tensor, rows: Tensor, step: int, choose: Choose) -> Tensor:
        """For the fast loop: words [R, 1] from `logits` [R, 1, V]. Most need no mask."""
        places = rows.tolist()
        if not self._rows:
            self._rows = {n: self._starts[n * len(self._starts) // len(places)] for n in places}
        drafts, ids = [self._rows[place] for place in places], choose(logits, rows, step)
        words = ids[:, 0].tolist()
        if wrong := [n for n, draft in enumerate(drafts) if not draft.allows(words[n])]:
            logits = logits.clone()
            logits[wrong, 0] = self._masked([drafts[n] for n in wrong], logits[wrong, 0])
            ids[wrong] = choose(logits, rows, step)[wrong]
            words = ids[:, 0].tolist()
        self._rows = dict(zip(places, map(_Draft.after, drafts, words), strict=True))
        return ids

    def _masked(self, drafts: Sequence[_Draft], scores: Tensor) -> Tensor:
        """`scores` [R, V] for only the words that may come next. Where none may, the reply ends."""
        allowed = np.zeros(scores.shape, bool)
        for row, draft in zip(allowed, drafts, strict=True):
            mask = draft.allowed()[: len(row)]
            row[: len(mask)] = mask
        scores = scores.masked_fill(torch.from_numpy(~allowed).to(scores.device), -torch.inf)
        scores[scores.isneginf().all(1), self._end_id] = 0
        return scores
