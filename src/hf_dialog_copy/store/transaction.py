"""The store's rows, within one transaction."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, exists, func, select

from ..configuration import DialogConfig
from .arrays import Layout
from .entries import Entry, term_label
from .schema import CONVERSATIONS, EVENTS, LABELS, PADDING, STATUS, TERMS

_AT_ONCE = 10_000  # values in one statement
_TICK = 1e-6  # seconds


class ModelInfo(NamedTuple):
    """The model that the conversations are stored for.

    Args:
        digest: Of its weights and vocabulary.
        bank: The id of the save that holds the encoders which made the rows' arrays.
        layout: Of the conversations' arrays.
    """

    roles: Sequence[str]
    privacy: bool
    digest: str | None = None
    bank: str = ""
    layout: Layout | None = None

    @property
    def config(self) -> DialogConfig:
        """As much of it as reading and blanking a conversation need."""
        return DialogConfig(roles=list(self.roles), privacy=self.privacy)

    def stores_like(self, other: "ModelInfo") -> bool:
        return (list(self.roles), self.privacy) == (list(other.roles), other.privacy)


class Status(NamedTuple):
    version: int  # goes up with every row that changes
    corrections: int  # goes up with every change except a newly sent reply
    cases: int
    model: ModelInfo


class Row(NamedTuple):
    key: str
    time: float
    data: Any  # None once it is deleted
    arrays: bytes | None = None

    @property
    def entry(self) -> Entry:
        return Entry.from_dict(self.key, self.data)


def read_status(connection: Connection) -> Status:
    version, corrections, cases, model = connection.execute(STATUS.select()).one()
    return Status(version, corrections, cases, ModelInfo(*json.loads(model)))


class Transaction:
    def __init__(self, connection: Connection) -> None:
        self._run = connection.execute
        self.before = read_status(connection)
        self.version, _, self.cases, self.model = self.before
        self.is_correction = True

    def finish(self) -> None:
        if (self.version, self.model) != (self.before.version, self.before.model):
            status = {
                "version": self.version + 1,
                "corrections": self.before.corrections + self.is_correction,
                "cases": self.cases,
                "model": json.dumps(self.model),
            }
            self._run(STATUS.update().values(status))

    def changes(self, table: Table, since: int = 0) -> list[Row]:
        """The rows that changed after that version, deleted ones too, in the order of that."""
        return self._rows(_select(table).where(table.c.version > since).order_by(table.c.version))

    def rows(self, table: Table, keys: Iterable[str] | None = None) -> list[Row]:
        """Those with the `keys`, or else all, but no deleted ones."""
        live = _select(table).where(table.c.data.is_not(None)).order_by(table.c.version)
        if keys is None:
            return self._rows(live)
        return [r for some in _chunks(keys) for r in self._rows(live.where(table.c.key.in_(some)))]

    def rows_from(self, table: Table, prefix: str) -> list[Row]:
        """Those whose keys begin so."""
        live = _select(table).where(table.c.data.is_not(None))
        return self._rows(live.where(_begins_with(table.c.key, prefix)))

    def times(self, table: Table, keys: Iterable[str]) -> dict[str, float]:
        """When each of these rows last changed."""
        query = select(table.c.key, table.c.time)
        found = (self._run(query.where(table.c.key.in_(some))) for some in _chunks(keys))
        return {key: its_time for rows in found for key, its_time in rows}

    def put(self, table: Table, data: Mapping[str, Any]) -> None:
        """Write each key's data, or delete its row where that is None."""
        now, before = time.time(), self.times(table, data)
        times = (max(now, before.get(key, 0) + _TICK) for key in data)  # a clock can be set back
        self.put_rows(table, list(map(Row, data, times, data.values())))

    def put_rows(self, table: Table, rows: Sequence[Row]) -> None:
        for some in _chunks(rows):
            keys, columns = [row.key for row in some], self._own_columns(table, some)
            self._run(table.delete().where(table.c.key.in_(keys)))
            values = [
                {
                    "key": row.key,
                    "version": version,
                    "time": row.time,
                    "padding": None if row.data is None or table is EVENTS else PADDING,
                    "data": None if row.data is None else json.dumps(row.data, ensure_ascii=False),
                    "arrays": row.arrays,
                    **own,
                }
                for version, (row, own) in enumerate(
                    zip(some, columns, strict=True), self.version + 1
                )
            ]
            self._run(table.insert(), values)
            self.version += len(some)

    def put_arrays(self, table: Table, arrays: Mapping[str, bytes]) -> None:
        """They are derived, so this is no change for a reader to follow."""
        row = table.update().where(table.c.key == bindparam("its_key"), table.c.data.is_not(None))
        if arrays:
            self._run(row, [{"its_key": key, "arrays": data} for key, data in arrays.items()])

    def clear_arrays(self, table: Table) -> None:
        self._run(table.update().where(table.c.arrays.is_not(None)).values(arrays=None))

    def entries(self, labels: Iterable[str]) -> list[Entry]:
        """The conversations that have any of the `labels`."""
        query = select(LABELS.c.conversation)
        found = (self._run(query.where(LABELS.c.label.in_(some))) for some in _chunks(labels))
        return [row.entry for row in self.rows(CONVERSATIONS, {k for f in found for [k] in f})]

    def has_label(self, label: str) -> bool:
        return bool(self._run(select(exists().where(LABELS.c.label == label))).scalar())

    def latest_entries(self, label: str, count: int) -> list[Entry]:
        """Of those with the `label`, in the order in which they last changed."""
        keys = select(LABELS.c.conversation).where(LABELS.c.label == label)
        latest = select(CONVERSATIONS.c.key).where(CONVERSATIONS.c.key.in_(keys))
        latest = latest.order_by(CONVERSATIONS.c.version.desc()).limit(count)
        return [row.entry for row in self.rows(CONVERSATIONS, self._run(latest).scalars())]

    def some_entries(self, count: int) -> list[Entry]:
        """A random sample that edits hardly change."""
        columns = CONVERSATIONS.c
        query = select(columns.key, columns.time, columns.data).where(columns.cases > 0)
        return [row.entry for row in self._rows(query.order_by(columns.key).limit(count))]

    def origins(self) -> dict[str, str]:
        """That of each conversation, by its key."""
        columns = CONVERSATIONS.c
        query = select(columns.key, columns.origin).where(columns.origin.is_not(None))
        return dict(self._run(query).all())

    def put_entries(self, entries: Iterable[Entry], replacing: Iterable[Entry] = ()) -> None:
        deleted = dict.fromkeys(entry.key for entry in replacing)
        new = {entry.key: entry.to_dict() for entry in entries}
        self.put(CONVERSATIONS, {key: None for key in deleted if key not in new} | new)

    def labels_of_kind(self, kind: str) -> list[str]:
        """What follows that word in each."""
        query = select(LABELS.c.label).where(_begins_with(LABELS.c.label, f"{kind} "))
        return [label.partition(" ")[2] for [label] in self._run(query.distinct())]

    def terms(self) -> list[tuple[str, str]]:
        """The company's own details, for as long as any conversation holds them."""
        return sorted(map(tuple, self._run(select(TERMS.c.kind, TERMS.c.text))))

    def answer_uses(self) -> dict[str, int]:
        query = select(EVENTS.c.answer, func.count()).where(EVENTS.c.answer > "")
        return dict(self._run(query.group_by(EVENTS.c.answer)).all())

    def _rows(self, query: Any) -> list[Row]:
        return [
            Row(key, its_time, data and json.loads(data), *arrays)
            for key, its_time, data, *arrays in self._run(query)
        ]

    def _own_columns(self, table: Table, rows: Sequence[Row]) -> list[dict[str, Any]]:
        if table is EVENTS:
            return [{"answer": (row.data or {}).get("answer")} for row in rows]
        if table is not CONVERSATIONS:
            return [{}] * len(rows)
        keys, role = [row.key for row in rows], self.model.roles[0]
        new = {row.key: row.entry for row in rows if row.data}
        self._index([row.entry for row in self.rows(table, keys)], list(new.values()))
        columns: list[dict[str, Any]] = [
            {"cases": new[key].count_cases(role), "origin": new[key].origin}
            if key in new
            else {"cases": 0, "origin": None}
            for key in keys
        ]
        before = self._run(select(func.sum(table.c.cases)).where(table.c.key.in_(keys))).scalar()
        self.cases += sum(own["cases"] for own in columns) - (before or 0)
        return columns

    def _index(self, old: Sequence[Entry], new: Sequence[Entry]) -> None:
        """Bring the labels and terms in step, as the `new` conversations replace the `old`."""
        one_label = (column == bindparam(column.name) for column in LABELS.c)
        for entries, statement in (old, LABELS.delete().where(*one_label)), (new, LABELS.insert()):
            if rows := [{"label": x, "conversation": e.key} for e in entries for x in e.labels()]:
                self._run(statement, rows)
        terms = {term_label(term): term for entry in (*old, *new) for term in entry.terms}
        for labels in _chunks(terms):
            among = TERMS.c.label.in_(labels)
            known = set(self._run(select(TERMS.c.label).where(among)).scalars())
            if unknown := [(label, PADDING, *terms[label]) for label in set(labels) - known]:
                names = TERMS.c.keys()
                self._run(TERMS.insert(), [dict(zip(names, row, strict=True)) for row in unknown])
            is_held = exists().where(LABELS.c.label == TERMS.c.label)
            self._run(TERMS.delete().where(among, ~is_held))


def _select(table: Table) -> Any:
    return select(table.c.key, table.c.time, table.c.data, table.c.arrays)


def _begins_with(column: Any, prefix: str) -> Any:
    """As a range, which an index can serve. Digests follow the prefix."""
    return column.between(prefix, f"{prefix}z")


def _chunks(items: Iterable[Any]) -> Iterator[list[Any]]:
    every = list(items)
    return (every[start : start + _AT_ONCE] for start in range(0, len(every), _AT_ONCE))
