"""The case bank: past dialogues, each of whose replies is a case, and an index to find them."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, Self

import numpy as np
import torch

from ..configuration import DialogConfig
from ..dialogue import Answer, Dialogue, Example, examples_of
from ..privacy import Policy, Redactor
from ..privacy.terms import learn_terms
from .approved import ApprovedAnswers
from .bm25 import BM25Retriever
from .encoder import SentenceEncoder
from .fields import CaseFields
from .reranker import Reranker
from .retriever import CONTEXT_TURNS, Context, Excluded, Retriever
from .selection import varied
from .usage import WordUsage
from .views import Views

_CANDIDATES = 30
_BACKGROUND_TURNS = 400


def fingerprint(dialogue: Dialogue) -> int:
    """Recognises a dialogue as it was before blanking.

    It has only 16 bits, so that it says little about what was blanked. A false match merely
    withholds one unrelated dialogue from one search.
    """
    return zlib.crc32("\n".join(turn.content for turn in dialogue.turns).encode()) & 0xFFFF


def stored_id(dialogue_id: str, config: DialogConfig) -> str:
    """An export's ids can be e-mail addresses or order numbers, so privacy keeps a digest."""
    return sha256(dialogue_id.encode()).hexdigest()[:16] if config.privacy else dialogue_id


class Entry(NamedTuple):
    dialogue: Dialogue  # as it is saved
    fingerprint: int
    edition: int = 0  # 0 for the data of the first training. Each addition takes the next number
    customer: tuple[str, ...] = ()  # as `customer_digests` gives them


class CaseBank:
    """Its cases never change. An edit makes a new bank."""

    def __init__(
        self,
        entries: Sequence[Entry],
        config: DialogConfig,
        index: Callable[[Sequence[Context]], Retriever] = BM25Retriever.build,
        reranker: Reranker | None = None,
        lazily: bool = False,
        policy: Policy | None = None,
    ) -> None:
        """`index` makes the retriever from each case's context: now, or `lazily` at first use."""
        self.entries, self.config, self.reranker = entries, config, reranker
        self.dialogues = [entry.dialogue for entry in entries]
        self.cases: list[Example] = []
        self.ranges: list[range] = []  # the cases of each dialogue
        reply_role = config.reply_role  # a config's attributes are slow to read
        for dialogue in self.dialogues:
            start = len(self.cases)
            self.cases += examples_of(dialogue, reply_role)
            self.ranges.append(range(start, len(self.cases)))
        self.replies = [case.reply.content for case in self.cases]
        self._policy = policy
        self.encoder: SentenceEncoder | None = None
        self.approved = ApprovedAnswers()
        self.pending: frozenset[str] = frozenset()  # the names of the pending cases that it took in
        self._device: torch.device | None = None
        self._index = index if lazily else None
        if not lazily:
            self.retriever = index(self._contexts())

    @cached_property
    def retriever(self) -> Retriever:
        assert self._index is not None
        return self._index(self._contexts())

    @cached_property
    def policy(self) -> Policy | None:
        """What is public, or None if privacy is off. For an older bank, it is learnt here."""
        if self._policy and self._policy.terms is None:
            return replace(self._policy, terms=learn_terms(self.dialogues, self.config.reply_role))
        if self._policy or not self.config.privacy:
            return self._policy
        return Redactor(self.dialogues, self.config.reply_role).policy

    @cached_property
    def views(self) -> Views:
        """For a bank that was saved without them, those that need no model."""
        return Views.of(self.cases)

    @cached_property
    def usage(self) -> WordUsage:
        return WordUsage(self.dialogues, self.config.reply_role)

    @cached_property
    def fields(self) -> CaseFields | None:
        has_records = any(turn.records for dialogue in self.dialogues for turn in dialogue.turns)
        return CaseFields(self.cases) if has_records else None

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """[N] each case's dialogue, and [N] the log of the number of turns read before it."""
        dialogue = np.arange(len(self.ranges)).repeat(list(map(len, self.ranges)))
        turns = np.minimum([case.position for case in self.cases], self.config.max_turns)
        return dialogue, np.log(turns, dtype=np.float32)

    @cached_property
    def editions(self) -> np.ndarray:
        """[N] that of each case's entry."""
        return np.array([entry.edition for entry in self.entries], int)[self.places[0]]

    def cases_with_reply(self, text: str) -> list[int]:
        return [number for number, reply in enumerate(self.replies) if reply == text]

    def approve(
        self, answers: Sequence[Answer], saved: dict[str, np.ndarray] | None = None
    ) -> None:
        """Make these its approved answers."""
        sample = self.cases[:: max(1, len(self) // _BACKGROUND_TURNS)] if answers else []
        background = [case.context(1)[0].content for case in sample]
        self.approved = ApprovedAnswers(answers, background, self.encoder, saved)

    def _contexts(self) -> list[Context]:
        return [case.context(CONTEXT_TURNS) for case in self.cases]

    def to(self, device: torch.device) -> Self:
        """Move any encoder, index and reranker. The model's own `to` does not reach them."""
        if device != self._device:
            if self.built_retriever:
                self.built_retriever.to(device)
            if self.reranker:
                self.reranker.model.to(device)
            if self.encoder:
                self.encoder.to(device)
            self._device = device
        return self

    @property
    def built_retriever(self) -> Retriever | None:
        """The retriever, unless it is lazy and has not been used."""
        return vars(self).get("retriever")

    def __len__(self) -> int:
        return len(self.cases)

    def matches(
        self, contexts: Sequence[Context], count: int, excluded: Sequence[Excluded] | None = None
    ) -> list[list[Example]]:
        """The retriever's best for each context, outside that context's `excluded` ranges."""
        return [[self.cases[n] for n in row] for row in self._best(contexts, count, excluded)]

    def _best(
        self, contexts: Sequence[Context], count: int, excluded: Sequence[Excluded] | None
    ) -> list[list[int]]:
        if not (count and contexts and self.cases):
            return [[] for _ in contexts]
        return self.retriever.search(contexts, count, excluded or [()] * len(contexts))

    def ranked(self, context: Context, count: int, excluded: Excluded, rerank: bool) -> list[int]:
        """The numbers of the retriever's best, of which any reranker reorders the first."""
        [found] = self._best([context], count, [excluded])
        if rerank and self.reranker:
            numbers = {id(self.cases[n]): n for n in found[: Reranker.CANDIDATES]}
            cases = self.reranker.rank(context, [self.cases[n] for n in numbers.values()])
            found[: len(cases)] = [numbers[id(case)] for case in cases]
        return found

    def search(
        self,
        contexts: Sequence[Context],
        count: int,
        excluded: Sequence[Excluded] | None = None,
        rerank: bool = True,
    ) -> list[list[Example]]:
        """The cases to read for each context, chosen from among its `matches`."""
        if count and rerank and self.reranker:
            found = self.matches(contexts, max(count, Reranker.CANDIDATES), excluded)
            return [row[:count] for row in map(self.reranker.rank, contexts, found)]
        return [[self.cases[n] for n in row] for row in self.numbers(contexts, count, excluded)]

    def numbers(
        self, contexts: Sequence[Context], count: int, excluded: Sequence[Excluded] | None = None
    ) -> list[list[int]]:
        """The places in `cases` of what `search` finds without the reranker."""
        rows = self._best(contexts, max(count, _CANDIDATES) if count > 1 else count, excluded)
        return [varied(row, self.replies, count) for row in rows]

    def own_cases(self, dialogues: Iterable[Dialogue]) -> list[list[range]]:
        """For each dialogue, the cases that came from it or from a copy of it."""
        known: dict[Hashable, list[range]] = defaultdict(list)
        for entry, cases in zip(self.entries, self.ranges, strict=True):
            known[entry.dialogue.id].append(cases)
            known[entry.fingerprint].append(cases)
        return [known[stored_id(d.id, self.config)] + known[fingerprint(d)] for d in dialogues]

    def edited(
        self,
        dropped: Collection[int] = (),
        added: Sequence[Entry] = (),
        policy: Policy | None = None,
    ) -> "CaseBank":
        """A bank without the entries at the `dropped` places, and with the `added` ones."""
        places = [place for place in range(len(self.entries)) if place not in dropped]
        kept = [case for place in places for case in self.ranges[place]]
        entries = [*(self.entries[place] for place in places), *added]
        if (policy := policy or self.policy) and dropped:
            policy = policy.without(_texts(self.entries[p] for p in dropped), _texts(entries))
        bank = CaseBank(
            entries,
            self.config,
            lambda contexts: self.retriever.edited(contexts, kept),
            self.reranker,
            policy=policy,
        )
        bank.encoder, bank.pending = self.encoder, self.pending
        if self.config.num_cases:
            bank.views = self.views.edited(kept, bank.cases[len(kept) :], self.encoder)
        bank.approve(self.approved.answers, self.approved.saved)
        return bank

    def as_next_edition(self, entries: Sequence[Entry]) -> list[Entry]:
        edition = 1 + max((entry.edition for entry in self.entries), default=0)
        return [entry._replace(edition=edition) for entry in entries]

    def indexed(self, index: Callable[[Sequence[Context]], Retriever]) -> "CaseBank":
        """The same cases under another index."""
        bank = copy(self)
        bank.retriever, bank._device = index(self._contexts()), None
        return bank


def _texts(entries: Iterable[Entry]) -> Iterator[str]:
    return (turn.content for entry in entries for turn in entry.dialogue.turns)
