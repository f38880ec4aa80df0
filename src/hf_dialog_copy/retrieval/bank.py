"""The case bank: past dialogues, each of whose replies is a case, and an index to find them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from copy import copy
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import torch

from ..configuration import DialogConfig
from ..dialogue import Dialogue, Example, examples_of
from ..dialogue.agents import digests_in
from ..privacy import Policy, Redactor
from ..store import Entry, fingerprint, stored_id
from ..store.arrays import Arrays, joined, selected
from .approved import ApprovedAnswers
from .bm25 import BM25Retriever
from .encoder import SentenceEncoder
from .fields import CaseFields
from .phrase_rules import PhraseRules
from .reranker import Reranker
from .retriever import CONTEXT_TURNS, Context, Excluded, Retriever
from .runs import ReplyWords
from .selection import varied
from .shared import SharedWording
from .usage import Usage
from .views import Views

_CANDIDATES = 30
_WORDS = "runs"  # the name of their arrays

StatesOf = Callable[[Sequence[Example]], Arrays]  # a model's own view of each case


class CaseBank:
    """A snapshot of the store. Its cases never change: an edit makes a new bank."""

    def __init__(
        self,
        entries: Sequence[Entry],
        config: DialogConfig,
        index: Callable[[Sequence[Context]], Retriever] | None = BM25Retriever.build,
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
        self.approved, self.rules = ApprovedAnswers(), PhraseRules()
        self._device: torch.device | None = None
        self._index = index if lazily else None
        if index and not lazily:
            self.retriever = index(self._contexts())

    @cached_property
    def retriever(self) -> Retriever:
        assert self._index is not None
        return self._index(self._contexts())

    @cached_property
    def policy(self) -> Policy | None:
        """What is public, or None if privacy is off. Unless it was given, it is learnt here."""
        if self._policy or not self.config.privacy:
            return self._policy
        return Redactor(self.dialogues, self.config.reply_role).policy

    @cached_property
    def views(self) -> Views:
        """Until it is given others, those that need no model or encoder."""
        return Views.of(self.cases)

    @cached_property
    def words(self) -> ReplyWords:
        return ReplyWords.of(self.replies)

    @cached_property
    def shared(self) -> SharedWording:
        cases = self.replies, self.places[0], self.words
        return SharedWording(self.entries, *cases, self.config, self.policy, self.rules)

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.cases, self.shared.words, self.config.reply_role)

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
    def additions(self) -> tuple[np.ndarray, np.ndarray]:
        """[N] when each case came, or 0 for the first training's, and [N] whether it came alone.

        A sent reply did, and so did a single exchange, or the only conversation of a `cases add`.
        """
        times, is_alone = np.zeros(len(self)), np.zeros(len(self), bool)
        pairs = zip(self.entries, self.ranges, strict=True)
        added = [(entry, cases) for entry, cases in pairs if entry.added_at or entry.replies]
        sizes = Counter(entry.added_at for entry, _ in added)
        for entry, cases in added:
            sent = {reply.position: reply.time for reply in entry.replies}
            is_single = len(entry.dialogue.turns) == 2 or sizes[entry.added_at] == 1
            for number in cases:
                position = self.cases[number].position
                times[number] = sent.get(position, entry.added_at)
                is_alone[number] = position in sent or (is_single and not sent)
        return times, is_alone

    def time_gaps(self, time: float | None) -> np.ndarray:
        """[N] the share of all cases that lie between each one and that `time`, or the newest.

        Days would not do: one reply from today would make a whole export equally old.
        """
        times, ranks = self._times
        rank = times.searchsorted(min(time or times[-1], times[-1]))
        return abs(ranks - np.float32(rank / len(times)))

    @cached_property
    def _times(self) -> tuple[np.ndarray, np.ndarray]:
        """[N] the cases' times in order, and [N] for each case the share that are older."""
        sent = np.array([case.reply.time for case in self.cases])
        times = np.where(sent > 0, sent, self.additions[0])
        ordered = np.sort(times)
        return ordered, (ordered.searchsorted(times) / len(times)).astype(np.float32)

    def cases_by(self, agent: str) -> list[int]:
        """The numbers of those that an agent sent, by their digest."""
        return sorted({n for digest in digests_in(agent) for n in self._by_agent.get(digest, ())})

    @cached_property
    def _by_agent(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, case in enumerate(self.cases):
            for digest in digests_in(case.reply.agent):
                numbers[digest].append(number)
        return numbers

    def edited_case(self, number: int) -> Example:
        return self.shared.edited_case(self.cases[number])

    def cases_with_reply(self, text: str) -> list[int]:
        return self._by_reply[text]

    @cached_property
    def _by_reply(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, reply in enumerate(self.replies):
            numbers[reply].append(number)
        return numbers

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
        return [
            known[stored_id(d.id, self.config.privacy)] + known[fingerprint(d)] for d in dialogues
        ]

    @property
    def arrays(self) -> Arrays:
        """All that has been worked out for each case."""
        views = self.views.arrays if self.config.num_cases else {}
        return self.retriever.arrays | self.words.arrays(_WORDS) | views

    def arrays_of(
        self, cases: Sequence[Example], known: Arrays, states_of: StatesOf | None = None
    ) -> Arrays:
        """The same for other cases, working out only what is not `known`."""
        arrays, views = dict(known), self.views if self.config.num_cases else None
        if not any(name.startswith(self.retriever.name) for name in known):
            arrays |= self.retriever.arrays_of([case.context(CONTEXT_TURNS) for case in cases])
        if f"{_WORDS}.words" not in known:
            arrays |= ReplyWords.of(case.reply.content for case in cases).arrays(_WORDS)
        if views and "replies.words" not in known:
            arrays |= Views.of(cases).arrays
        if views and views.meaning and self.encoder and "meaning.replies" not in known:
            arrays |= views.meaning.arrays_of(cases, self.encoder)
        if views and views.states is not None and states_of and "states" not in known:
            arrays |= states_of(cases)
        return arrays

    def edited(
        self,
        dropped: Collection[int] = (),
        added: Sequence[Entry] = (),
        policy: Policy | None = None,
        arrays: Sequence[Arrays] | None = None,
    ) -> "CaseBank":
        """A bank without the entries at the `dropped` places, and with the `added` ones.

        Args:
            arrays: Those of the added cases, in any number of parts. Without them, the new bank
                lacks the model's states.
        """
        is_kept = np.ones(len(self.entries), bool)
        is_kept[list(dropped)] = False
        entries = [*compress(self.entries, is_kept.tolist()), *added]
        bank = CaseBank(entries, self.config, None, self.reranker, policy=policy or self.policy)
        is_kept = is_kept[self.places[0]]
        if arrays is None:
            cases = bank.cases[is_kept.sum() :]
            arrays = [self.arrays_of(cases, {})] if cases else []
        every = joined([selected(self.arrays, is_kept), *arrays])
        bank.retriever = self.retriever.with_cases(every, bank._contexts)
        bank.encoder, bank.approved, bank.rules = self.encoder, self.approved, self.rules
        bank.words = ReplyWords.in_arrays(every, _WORDS)
        if self.config.num_cases:
            bank.views = self.views.with_cases(every)
        return bank

    def with_entries(self, entries: Sequence[Entry]) -> "CaseBank":
        """The same conversations, with other things known of them."""
        bank = copy(self)
        bank.entries = entries
        for name in "additions", "_times", "shared":
            vars(bank).pop(name, None)
        return bank

    def with_rules(self, policy: Policy | None, rules: PhraseRules) -> "CaseBank":
        bank = copy(self)
        if policy is not self.policy or rules is not self.rules:
            bank.policy, bank.rules = policy, rules
            vars(bank).pop("shared", None)
            vars(bank).pop("usage", None)
        return bank

    def indexed(self, index: Callable[[Sequence[Context]], Retriever]) -> "CaseBank":
        """The same cases under another index."""
        bank = copy(self)
        bank.retriever, bank._device = index(self._contexts()), None
        return bank
