"""The distribution over the vocabulary (Eq. 6), on the model's own word vectors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from ...text.tokenizer import END_ID
from .masking import LOG_ZERO

# Markers and bytes are never generated, so the last of their ids can stand for "a rarer word".
TAIL_ID = END_ID - 1


class Generator(nn.Module):
    """A softmax in two levels, so that most training steps score only the commonest words.

    The vocabulary is in order of frequency, and its first `common` ids make the first level.
    """

    def __init__(self, input_size: int, word_size: int, vocab_size: int, common: int) -> None:
        super().__init__()
        self.to_word = nn.Linear(input_size, word_size)
        self.bias = nn.Parameter(torch.empty(vocab_size))
        self.common = slice(TAIL_ID, min(common, vocab_size))
        self.rare = slice(self.common.stop, vocab_size)

    def log_probs(self, features: Tensor, table: Tensor) -> Tensor:
        """log v_w [M, V]."""
        query = self.to_word(features)
        common = self._level(query, table, self.common)
        rare = common[:, :1] + self._level(query, table, self.rare)
        return pad(torch.cat([common[:, 1:], rare], -1), (END_ID, 0), value=-torch.inf)

    def first_level(self, features: Tensor, table: Tensor) -> Tensor:
        """log v_w [M, common], with all rarer words as the one word `TAIL_ID`."""
        common = self._level(self.to_word(features), table, self.common)
        return pad(common, (TAIL_ID, 0), value=-torch.inf)

    def log_prob(self, features: Tensor, table: Tensor, targets: Tensor) -> Tensor:
        """log v_w [M] at `targets` alone."""
        query = self.to_word(features)
        is_common = targets < self.common.stop
        first = (targets - TAIL_ID).where(is_common, 0)
        log_prob = self._level(query, table, self.common).gather(1, first[:, None])[:, 0]
        rows = (~is_common & (targets < self.rare.stop)).nonzero()[:, 0]
        second = targets[rows, None] - self.rare.start
        rare = self._level(query[rows], table, self.rare).gather(1, second)[:, 0]
        return log_prob.index_add(0, rows, rare).masked_fill(targets >= self.rare.stop, LOG_ZERO)

    def _level(self, query: Tensor, table: Tensor, ids: slice) -> Tensor:
        logits = linear(query, table[ids], self.bias[ids]).float()
        if self.rare.start == self.rare.stop:  # a small vocabulary has no rarer words
            logits[:, :1] = LOG_ZERO
        return logits.log_softmax(-1)
