"""Brings one store's rows into another: for retraining, for saving, and for edits in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Table

from ..privacy import Policy
from .answers import refuse_rivals
from .database import Store
from .entries import KEPT_ORIGINS, Entry, keyed
from .erasing import apply_erasures
from .ingest import conformed
from .policy import put_policy, read_policy, terms_of, with_terms
from .rules import rules_of
from .schema import ANSWERS, CONVERSATIONS, EVENTS, RULES
from .transaction import ModelInfo, Row, Status, Transaction

TABLES = (RULES, ANSWERS, EVENTS, CONVERSATIONS)


def is_kept(row: Row) -> bool:
    """Whether it is a conversation that outlasts retraining."""
    return row.data.get("origin") in KEPT_ORIGINS


def merge(
    target: Transaction,
    source: Transaction,
    since: int = 0,
    wanted: Callable[[Row], bool] = lambda row: True,
    tables: Sequence[Table] = TABLES,
) -> None:
    """Take the changes that the `source` has had `since` a version. Of two, the later wins.

    Args:
        wanted: Which of the conversations' rows to take.
    """
    taken: list[Row] = []
    has_same_arrays = source.model.bank == target.model.bank
    for table in tables:
        rows = [r for r in source.changes(table, since) if table is not CONVERSATIONS or wanted(r)]
        times = target.times(table, (row.key for row in rows))
        newer = [row for row in rows if row.time > times.get(row.key, -1)]
        target.put_rows(table, [r if has_same_arrays else r._replace(arrays=None) for r in newer])
        taken += newer if table is CONVERSATIONS else ()
    _conform(target, (row.key for row in taken), source.model, rules_of(source, "private"))
    apply_erasures(target)


def replace_model(target: Transaction, source: Transaction, model: ModelInfo, events: bool) -> None:
    """Make the `target` the store of the `model`, whose conversations are in the `source`.

    Its exported conversations are replaced. All that people have put in it stays.
    """
    earlier, private = target.model, rules_of(target, "private")
    own, new = target.origins(), source.origins()
    target.model = model
    exported = {key for key, origin in new.items() if origin not in KEPT_ORIGINS}
    gone = (key for key, origin in own.items() if origin not in KEPT_ORIGINS and key not in new)
    target.put(CONVERSATIONS, dict.fromkeys(gone))
    # Going back to an earlier model brings back its export, which only an erasure keeps out.
    dropped = target.times(CONVERSATIONS, exported - own.keys())
    back = source.rows(CONVERSATIONS, dropped)
    for table in ANSWERS, CONVERSATIONS:
        target.clear_arrays(table)
    target.put(CONVERSATIONS, {row.key: row.data for row in back})
    merge(target, source, tables=[table for table in TABLES if events or table is not EVENTS])
    _conform(target, dropped, source.model, rules_of(source, "private"))
    _conform(target, own.keys() - new.keys(), earlier, private)


def _conform(db: Transaction, keys: Iterable[str], model: ModelInfo, private: list[str]) -> None:
    """Blank again what was stored for another `model`, or with fewer `private` phrases."""
    if model.stores_like(db.model) and set(private).issuperset(rules_of(db, "private")):
        return
    entries = [row.entry for row in db.rows(CONVERSATIONS, keys)]
    new, policy = conformed(entries, model.config, db.model.config, read_policy(db))
    put_policy(db, policy)
    changed = [pair for pair in zip(entries, new, strict=True) if pair[0] != pair[1]]
    db.put_entries((entry for _, entry in changed), replacing=(entry for entry, _ in changed))


class Fork(Store):
    """A store in memory, whose edits reach no folder. It takes in the changes of its `upstream`.

    Once that has been retrained, its conversations are for another model, and the fork takes in
    only their removals.
    """

    upstream: Store | None = None
    _pulled = 0  # the upstream's version
    _forked = 0  # its own, before any edit

    @classmethod
    def of_store(cls, upstream: Store) -> "Fork":
        upstream.copy_to(fork := cls())
        fork._forked = fork._pulled = fork.status().version
        fork.upstream = upstream
        return fork

    @classmethod
    def of_entries(
        cls, model: ModelInfo, entries: Sequence[Entry], policy: Policy | None
    ) -> "tuple[Fork, list[Entry]]":
        """The fork, and the entries as it holds them."""
        if len({entry.key for entry in entries} - {""}) < len(entries):
            entries = keyed(with_terms(entries, terms_of(policy)))
        with (fork := cls.create(model)).writing() as db:
            put_policy(db, policy)
            db.put_rows(CONVERSATIONS, [Row(e.key, 0, e.to_dict()) for e in entries])
        return fork, list(entries)

    @property
    def source(self) -> Path | None:
        return self.upstream.source if self.upstream else None

    def push(self) -> None:
        """Make its edits in the upstream too."""
        assert self.upstream
        with self.upstream.writing() as target, super().reading() as source:
            theirs = target.changes(ANSWERS, self._forked)
            merge(target, source, self._forked)
            refuse_rivals(target, target.changes(ANSWERS, target.before.version), theirs)

    def status(self) -> Status:
        self._pull()
        return super().status()

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        self._pull()
        with super().reading() as db:
            yield db

    @contextmanager
    def writing(self, commits: bool = True) -> Iterator[Transaction]:
        self._pull()
        with super().writing(commits) as db:
            yield db

    def _pull(self) -> None:
        with self._lock, suppress(OSError):  # there is no such folder, or not yet
            if not self.upstream or self.upstream.status().version == self._pulled:
                return
            with super().writing() as target, self.upstream.reading() as source:
                since = self._pulled if self._pulled < source.version else 0
                ours, theirs = target.model, source.model
                # A model that was saved with no digest is known only by its roles.
                is_same = ours.digest in (None, theirs.digest) and ours.stores_like(theirs)
                merge(target, source, since, lambda row: is_same or row.data is None)
            self._pulled = source.version
