"""Messages as bags of words for each sentence, to find which of many others say the same."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ..text.runs import END, keys_of
from .runs import ReplyWords

TERMS = 2**17
_UNLIKE, _ALIKE = 0.3, 0.95  # the overlaps between which a sentence comes to match another
_SKIPPED = 0.5  # words that may come before a message, for each of its own

Message = Sequence[str]  # its sentences


@lru_cache(maxsize=32_768)
def words_of(sentence: str) -> tuple[int, ...]:
    return tuple(key for key in keys_of(sentence) if key != END)


def length_of(message: Message) -> int:
    return sum(len(words_of(sentence)) for sentence in message)


def may_skip(skipped: int, length: int) -> bool:
    """A long macro can do without the "Sure." before it. "Anything else?" needs the answer."""
    return skipped <= _SKIPPED * length


def bags(words: np.ndarray, lengths: np.ndarray) -> sparse.csr_array:
    """[texts, TERMS] whether each text has each word."""
    places = np.arange(len(lengths)).repeat(lengths), words % TERMS
    table = sparse.csr_array((np.ones(len(words), np.float32), places), (len(lengths), TERMS))
    table.data[:] = 1  # repeats were summed
    return table


class Sentences(NamedTuple):
    """The S sentences of some messages."""

    bags: sparse.csr_array  # [S, TERMS]
    owners: np.ndarray  # [S] the number of each one's message
    offsets: np.ndarray  # [S] the words before it there
    messages: int

    @classmethod
    def of(cls, messages: Sequence[Message]) -> Self:
        rows = [words_of(sentence) for message in messages for sentence in message]
        words = np.array([key for row in rows for key in row], np.uint32)
        owners = np.arange(len(messages)).repeat(list(map(len, messages)))
        return cls._of(words, np.array(list(map(len, rows)), int), owners, len(messages))

    @classmethod
    def in_replies(cls, replies: ReplyWords, step: int) -> Self:
        """Of one reply in every `step`."""
        is_taken = np.arange(len(replies.lengths)) % step == 0
        words, lengths = replies.words[is_taken.repeat(replies.lengths)], replies.lengths[is_taken]
        ends = np.flatnonzero(words == END)
        owners = lengths.cumsum().searchsorted(ends, "right")
        return cls._of(words[words != END], np.diff(ends, prepend=-1) - 1, owners, len(lengths))

    @classmethod
    def _of(cls, words: np.ndarray, lengths: np.ndarray, owners: np.ndarray, count: int) -> Self:
        starts = lengths.cumsum() - lengths
        return cls(
            bags(words, lengths), owners, starts - starts[owners.searchsorted(owners)], count
        )


class Matches:
    """How nearly each of R references holds each sentence of M messages.

    Two sentences overlap by the F1 of their words, each weighted by its `idf` [TERMS].
    """

    def __init__(self, messages: Sequence[Message], references: Sentences, idf: np.ndarray) -> None:
        every = [sentence for message in messages for sentence in message]
        self.sentences = list(dict.fromkeys(every))  # D
        rows = {sentence: row for row, sentence in enumerate(self.sentences)}
        self._rows, counts = [rows[s] for s in every], np.array(list(map(len, messages)), int)
        self._starts = counts.cumsum() - counts
        lengths = np.array([len(words_of(sentence)) for sentence in every], int)
        before = lengths.cumsum() - lengths
        slack = _SKIPPED * np.add.reduceat(lengths, self._starts) - before[self._starts]
        self._latest = before + slack.repeat(counts)

        own = Sentences.of([self.sentences]).bags
        own.data[:] = idf[own.indices]
        theirs, row, shared = sparse.find(references.bags @ own.T)
        overlaps = 2 * shared / (own.sum(1)[row] + (references.bags @ idf)[theirs])
        degrees = ((overlaps - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(max=1)
        found = np.flatnonzero(degrees > 0)
        found = found[np.lexsort((-theirs[found], degrees[found]))]  # the last to be written wins
        places, shape = (
            (row[found], references.owners[theirs[found]]),
            (len(rows), references.messages),
        )
        # [D, R] from 0 to 1 for its best match, and the words before that
        self.degrees, self.offsets = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        self.degrees[places], self.offsets[places] = (
            degrees[found],
            references.offsets[theirs[found]],
        )

    def at_start(self) -> np.ndarray:
        """[M, R] from 0 to 1, whether a reference says all of a message before much else."""
        is_early = self.offsets[self._rows] <= self._latest[:, None]
        return np.multiply.reduceat(self.degrees[self._rows] * is_early, self._starts)

    def least(self, values: np.ndarray) -> np.ndarray:
        """[M] for each message, the least of its sentences' `values` [D]."""
        return np.minimum.reduceat(values[self._rows], self._starts)
