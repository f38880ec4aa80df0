"""Keeps a snapshot of the cases in step with the store, by taking in only what has changed."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby, islice
from threading import RLock
from typing import Any

from ..dialogue import Answer, examples_of
from ..privacy import Policy
from ..store import Entry, ModelInfo, Status, Store, Transaction
from ..store.arrays import Arrays, Layout, pack, unpack
from ..store.merging import Fork
from ..store.phrases import phrase_rules
from ..store.policy import read_policy
from ..store.schema import ANSWERS, CONVERSATIONS
from ..store.transaction import Row
from ..utils.allowance import Allowance
from ..utils.memory import gc_disabled
from .approved import ApprovedAnswers
from .bank import CaseBank, StatesOf
from .bm25 import BM25Retriever
from .phrase_rules import PhraseRules
from .server import ServerRetriever

_BACKGROUND_TURNS = 400


class BankFollower:
    """
    Args:
        bank: The snapshot so far. It may have no cases yet.
        store: Without one, the bank stays as it is until somebody edits it.
    """

    def __init__(self, bank: CaseBank, store: Store | None = None) -> None:
        self.bank, self._store, self._lock = bank, store, RLock()
        self.allowance: Allowance | None = None  # limits the time spent on newly sent replies
        self.is_reindexed = False  # whether it has other encoders than those that were saved
        self.is_loaded = store is None
        config = bank.config
        self.model = store.status().model if store else ModelInfo(config.roles, config.privacy)
        self._seen: tuple[int, Status] | None = None  # with the store's `replacements` then
        self._resets = 0

    @property
    def store(self) -> Store:
        return self.ensure_store()

    def ensure_store(self) -> Store:
        """A bank that was made in memory gets one there, and with that its rows' keys."""
        with self._lock:
            return self._store or self._fork_bank()

    def fork(self) -> Fork:
        """Its store, which from now on is a copy in memory that can be edited."""
        with self._lock:
            with suppress(OSError):  # its folder is gone
                self._leave_if_retrained()
            if not isinstance(store := self.store, Fork):
                self._store = store = Fork.of_store(store)
                self._seen = self._seen and (store.replacements, self._seen[1])
            return store

    def reindex(self, bank: CaseBank) -> None:
        """Go on with `bank`: the same cases, under another back end, encoder or reranker."""
        with self._lock:
            self._replace(bank)
            self.is_reindexed, self._resets = True, self._resets + 1

    def corrections(self) -> object:
        """Changes whenever something that was offered may no longer be. It waits for no update."""
        status = self._status()
        return self._resets, status and (status[0], status[1].corrections)

    def current(self, states_of: StatesOf) -> CaseBank:
        """The snapshot, after any changes. If there are none, this reads very little."""
        with self._lock:
            now, seen = self._status(), self._seen
            if now and seen and self.allowance and now[1].corrections == seen[1].corrections:
                if now != seen and self.allowance.is_left():
                    with self.allowance.spending():
                        self._update(states_of)
            elif now != seen or not self.is_loaded:
                self._update(states_of)
            return self.bank

    def packed(
        self, entries: Sequence[Entry], layout: Layout, states_of: StatesOf
    ) -> dict[str, bytes]:
        """By its key, the arrays of each of these conversations, as the store keeps them."""
        role = self.model.roles[0]
        cases = [case for entry in entries for case in examples_of(entry.dialogue, role)]
        if not cases:
            return {}
        counts = [entry.count_cases(role) for entry in entries]
        rows = pack(self.bank.arrays_of(cases, {}, states_of), layout, counts)
        return {entry.key: row for entry, row in zip(entries, rows, strict=True)}

    def shares_encoders_with(self, model: ModelInfo) -> bool:
        """Whether a store of that `model` has arrays like this bank's."""
        return model.bank == self.model.bank and not self.is_reindexed

    def _status(self) -> tuple[int, Status] | None:
        # Where the store cannot be read, nobody can have erased anything from it either.
        with suppress(OSError):
            if store := self._store:
                status = store.status()
                return store.replacements, status
        return self._seen

    def _update(self, states_of: StatesOf) -> None:
        self._leave_if_retrained()
        store, old = self.store, self.bank
        with gc_disabled(), store.reading() as db:
            status, since = db.before, 0
            if self._seen and self._seen[0] == store.replacements:
                since = self._seen[1].version if self._seen[1].version <= db.version else 0
            is_correction = not self._seen or self._seen[1].corrections != status.corrections
            rows, policy = db.changes(CONVERSATIONS, since), read_policy(db)
            rules = phrase_rules(db)
            approved = self._answers(db) if not since or db.changes(ANSWERS, since) else None
        if status.model.digest != self.model.digest:  # it was retrained just now
            return self._update(states_of)
        if not policy or (self.is_loaded and policy == old.policy):
            policy = old.policy  # it has built its lookups. It is None only if the config says so
        bank = self._with_rows(rows, since == 0, status.model, policy, states_of)
        bank = bank.with_rules(
            policy, old.rules if rules == old.rules.rules else PhraseRules(rules)
        )
        bank.approved = old.approved if approved is None else approved
        if "usage" in vars(old) and not is_correction:  # it is slow to count, and hardly changed
            bank.usage = old.usage
        with suppress(ConnectionError):  # the next erasure or save deletes it
            self._replace(bank)
        self._seen, self.is_loaded = (store.replacements, status), True

    @gc_disabled()
    def _with_rows(
        self,
        rows: list[Row],
        is_all: bool,
        model: ModelInfo,
        policy: Policy | None,
        states_of: StatesOf,
    ) -> CaseBank:
        bank = self.bank
        if not (rows or is_all):
            return bank
        entries = {row.key: row.entry if row.data else None for row in rows}
        now = [entries.get(entry.key, None if is_all else entry) for entry in bank.entries]
        dropped = {place for place, entry in enumerate(now) if entry is None}
        held = {entry.key for entry in now if entry}
        # A row keeps its text for as long as it keeps its key, but it may have a new origin.
        bank = bank.with_entries([new or old for new, old in zip(now, bank.entries, strict=True)])
        role, has_arrays = model.roles[0], self.shares_encoders_with(model)
        added = [
            (entry, row.arrays if has_arrays else None)
            for row in rows
            if (entry := entries[row.key]) and row.key not in held and entry.count_cases(role)
        ]
        if not (dropped or added):
            return bank
        if model.bank != self.model.bank and isinstance(bank.retriever, ServerRetriever):
            bank = bank.indexed(BM25Retriever.build)  # no folder would know to delete a new index
        parts: list[Arrays] = []
        for is_packed, group in groupby(added, lambda pair: pair[1] is not None):
            some, packed = zip(*group, strict=True)
            cases = [case for entry in some for case in examples_of(entry.dialogue, role)]
            known = unpack(packed, model.layout or {}) if is_packed else {}
            parts.append(bank.arrays_of(cases, known, states_of))
        return bank.edited(dropped, [entry for entry, _ in added], policy, parts)

    def _answers(self, db: Transaction) -> ApprovedAnswers:
        rows, old = db.rows(ANSWERS), self.bank.approved
        answers = [Answer.from_dict(row.data) for row in rows]
        saved = old.known_of(answers)
        if self.shares_encoders_with(db.model):
            saved |= {a.id: row.arrays for a, row in zip(answers, rows, strict=True) if row.arrays}
        return ApprovedAnswers(answers, background(db) if rows else (), self.bank.encoder, saved)

    def _replace(self, bank: CaseBank) -> None:
        old, self.bank = self.bank, bank
        old.retriever.delete_unless_used_by(bank.retriever)

    def _leave_if_retrained(self) -> None:
        """Another model's cases are not for these weights, but its erasures still hold."""
        store = self.store
        if store.status().model.digest != self.model.digest:
            with store.reading() as db:
                gone = {entry.key for entry in self.bank.entries} - db.origins().keys()
            fork = self._fork_bank()
            with fork.writing() as db:
                db.put(CONVERSATIONS, dict.fromkeys(gone))
            fork.upstream = store
            if isinstance(self.bank.retriever, ServerRetriever):
                self.reindex(self.bank.indexed(BM25Retriever.build))

    def _fork_bank(self) -> Fork:
        fork, entries = Fork.of_entries(self.model, self.bank.entries, self.bank.policy)
        self.bank, self._store, self._seen = self.bank.with_entries(entries), fork, None
        self._resets += 1
        return fork

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=RLock())


def background(db: Transaction) -> list[str]:
    """A sample of the turns that were replied to."""
    entries = db.some_entries(_BACKGROUND_TURNS)
    cases = (case for e in entries for case in examples_of(e.dialogue, db.model.roles[0]))
    return [case.context(1)[0].content for case in islice(cases, _BACKGROUND_TURNS)]
