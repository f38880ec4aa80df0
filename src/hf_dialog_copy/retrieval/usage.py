"""How the team's agents use each word and sentence, from a sample of the cases."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from ..dialogue import Example
from ..text import UNSPACED
from .runs import ReplyWords
from .sentences import TERMS, Matches, Message, Sentences, bags
from .wording import HashedTexts

_CASES_READ = 10_000
_STEM = 4  # letters, so that "shipped" is "ship"
_PRIOR_CASES = 20  # made-up ones, so that a few real ones settle nothing
_SAME = 0.75  # as a degree of `Matches`
_SELDOM = 0.15  # of the conversations that hold a sentence
_find_words = regex.compile(
    rf"(?=({UNSPACED}{{2}}))|([\w--{UNSPACED}]+|(?<!{UNSPACED}){UNSPACED}(?!{UNSPACED}))", regex.V1
).findall


@lru_cache(maxsize=8192)
def stems_of(text: str) -> frozenset[str]:
    """In a script without spaces, each two neighbouring characters are one.

    >>> sorted(stems_of("Shipped 台灯坏")), sorted(stems_of("好"))
    (['ship', '台灯', '灯坏'], ['好'])
    """
    return frozenset((pair or word)[:_STEM] for pair, word in _find_words(text.casefold()))


class Habits(NamedTuple):
    """[M] each, for some messages after one customer's turn.

    Args:
        base_rate: The share of all replies that begin with it.
        unusual: At most 0. The log of how seldom it is said after some word or mark of this turn,
            as "What is your address?" is after an address.
        is_repeat: Whether the agent has said a sentence of it that agents seldom say twice.
    """

    base_rate: np.ndarray
    unusual: np.ndarray
    is_repeat: np.ndarray


class Usage:
    """`words` are those of the `cases`' replies."""

    def __init__(self, cases: Sequence[Example], words: ReplyWords, reply_role: str) -> None:
        step = 1 + len(cases) // _CASES_READ
        self._replies, cases = Sentences.in_replies(words, step), cases[::step]
        holders = np.bincount(self._replies.bags.indices, minlength=TERMS)
        self.idf = np.log((2 + len(self._replies.owners)) / (1 + holders), dtype=np.float32)
        self._turns = _words_in([case.context(1)[0].content for case in cases])
        self._word_rates = self._turns.sum(0) / (len(cases) + _PRIOR_CASES)
        self._dialogues = np.flatnonzero(np.diff([id(case.dialogue) for case in cases], prepend=0))
        self._echo = _echo_rates(cases, reply_role)

    def habits(self, messages: Sequence[Message], turn: str, said: Message) -> Habits:
        """`said` are the sentences that the agent has sent in this conversation."""
        matches = Matches(messages, self._replies, self.idf)
        base_rate = matches.at_start().sum(1) / (self._replies.messages + _PRIOR_CASES)
        is_held = (matches.degrees >= _SAME).astype(np.float32)  # [sentences, cases]

        words = _words_in([turn]).indices
        together = (sparse.csr_array(is_held) @ self._turns)[:, words].toarray()
        expected = is_held.sum(1)[:, None] * self._word_rates[words]
        unusual = np.log((0.5 + together) / (0.5 + expected)).min(1, initial=0)

        uses = np.add.reduceat(is_held, self._dialogues, 1)
        is_said_once = (uses > 1).sum(1) < _SELDOM * (uses > 0).sum(1)
        is_said = Matches(messages, Sentences.of([said]), self.idf).degrees[:, 0] >= _SAME
        return Habits(base_rate, matches.least(unusual), ~matches.least(~(is_said & is_said_once)))

    def echo(self, stem: str) -> float:
        """From 0 to 1, how far it is a word that agents take from the customer, as "refund" is."""
        return self._echo.get(stem, 0.0)


def _words_in(turns: Sequence[str]) -> sparse.csr_array:
    """[turns, TERMS] with their marks, since a question mark tells much."""
    texts = HashedTexts.of(turns)
    return bags(texts.words, texts.lengths)


def _echo_rates(cases: Sequence[Example], reply_role: str) -> dict[str, float]:
    """For each stem, how much likelier it is that the customer has used it, once an agent does."""
    in_replies, echoed, heard = Counter[str](), Counter[str](), Counter[str]()
    for _, its in groupby(cases, lambda case: id(case.dialogue)):
        told, read = set[str](), 0
        for case in its:
            turns, read = case.dialogue.turns[read : case.position], case.position
            told.update(*(stems_of(turn.content) for turn in turns if turn.role != reply_role))
            stems = stems_of(case.reply.content)
            in_replies.update(stems)
            echoed.update(stems & told)
            heard.update(told)
    return {
        stem: max(0.0, echoed[stem] / (count + 1) - heard[stem] / len(cases))
        for stem, count in in_replies.items()
    }
