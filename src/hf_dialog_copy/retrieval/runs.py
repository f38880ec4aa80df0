"""Counts the customers who were sent each sentence, and each run of three words."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from ..text.runs import END, OMITTED, Context, keys_of
from .wording import HashedTexts

_MIX = 0x9E3779B97F4A7C15
_WORD = 2**32 - 1  # a run's low bits are its last word's key, and its high ones a hash of the rest


class ReplyWords(HashedTexts):
    """The keys of replies' words, in sentences that each end with `END`."""

    hashes_of = staticmethod(keys_of)

    def replaced(self, replies: Mapping[int, str]) -> Self:
        """With other texts at those places, which are in order."""
        if not replies:
            return self
        new, places, lengths = self.of(replies.values()), list(replies), self.lengths.copy()
        is_new = np.zeros(len(lengths), bool)
        is_new[places], lengths[places] = True, new.lengths
        words, are_new = np.empty(lengths.sum(), np.uint32), is_new.repeat(lengths)
        words[are_new], words[~are_new] = new.words, self.words[~is_new.repeat(self.lengths)]
        return type(self)(words, lengths)

    def runs(self) -> np.ndarray:
        """[W] for each word, a number for it and the two before it in its sentence."""
        words = self.words.astype(np.uint64)
        last = np.roll(words, 1)
        earlier = np.where(last == END, last, np.roll(words, 2))
        return (earlier << 32 | last) * np.uint64(_MIX) & ~np.uint64(_WORD) | words

    def sentences(self) -> tuple[np.ndarray, np.ndarray]:
        """[S] a number for each sentence, and [S] the place of its first word."""
        starts = np.flatnonzero(np.roll(self.words, 1) == END)
        mixed = self.runs() * np.uint64(_MIX)
        return np.add.reduceat((mixed ^ mixed >> 32) * np.uint64(_MIX), starts), starts

    def opens_any(self, sentence: str) -> bool:
        """Whether some reply begins with it."""
        return self._openings.issuperset(_numbers_of(sentence).tolist())

    @cached_property
    def _openings(self) -> frozenset[int]:
        numbers, starts = self.sentences()
        return frozenset(numbers[np.isin(starts, self.lengths.cumsum() - self.lengths)].tolist())


class SharedRuns:
    """Sorted arrays of the runs and sentences that enough customers were sent."""

    def __init__(self, runs: np.ndarray, sentences: np.ndarray) -> None:
        self._runs, self._sentences = runs, sentences
        self._after: dict[Context, frozenset[int]] = {}

    @classmethod
    def of(cls, replies: ReplyWords, customers: np.ndarray, least: int) -> Self:
        """`customers` [N] has a number for the one who was sent each reply."""
        by_word, (sentences, starts) = customers.repeat(replies.lengths), replies.sentences()
        runs = _shared(replies.runs(), by_word, least)
        return cls(runs[runs & _WORD != OMITTED], _shared(sentences, by_word[starts], least))

    @classmethod
    def lost(cls, old: ReplyWords, new: ReplyWords) -> Self:
        """The runs that only the `old` replies hold."""
        return cls(np.setdiff1d(old.runs(), new.runs()), np.zeros(0, np.uint64))

    @cached_property
    def keys(self) -> frozenset[int]:
        """Those of all the runs' words."""
        return frozenset(np.unique(self._runs & _WORD).tolist())

    def after(self, context: Context) -> frozenset[int]:
        """The keys that may come next."""
        if (keys := self._after.get(context)) is None:
            low = (context[0] << 32 | context[1]) * _MIX % 2**64 & ~_WORD
            first = self._runs.searchsorted(np.uint64(low))
            last = self._runs.searchsorted(np.uint64(low | _WORD), "right")
            keys = frozenset((self._runs[first:last] & _WORD).tolist())
            if keys:  # so that the cache is no larger than the runs are
                self._after[context] = keys
        return keys

    def has_sentences(self, numbers: np.ndarray) -> np.ndarray:
        """[S] for numbers that `ReplyWords.sentences` gave."""
        if not len(self._sentences):
            return np.zeros(len(numbers), bool)
        return self._sentences.take(self._sentences.searchsorted(numbers), mode="clip") == numbers

    def has(self, sentence: str) -> bool:
        return bool(self.has_sentences(_numbers_of(sentence)).all())


@lru_cache(maxsize=32_768)
def _numbers_of(sentence: str) -> np.ndarray:
    return ReplyWords.of([sentence]).sentences()[0]


def _shared(values: np.ndarray, customers: np.ndarray, least: int) -> np.ndarray:
    """In order, the values that stand beside at least that many different customers."""
    distinct, places = np.unique(values, return_inverse=True)
    pairs = np.sort(places << 32 | customers)
    counts = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=len(distinct))
    return distinct[counts >= least]
