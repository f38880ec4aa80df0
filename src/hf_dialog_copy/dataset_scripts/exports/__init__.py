"""Help desks' and messengers' own exports. Each is a mapping onto `Message`, `Ticket` and `Person`.

An export may spread one conversation over several files. So `Threads` gathers all of a source's
items, and only then makes its dialogues.
"""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from ...utils.errors import located
from ..columns import Columns, columns_of
from ..files import DataFile
from ..options import Notes, ReadOptions
from ..tables import Table, is_json, json_records, tables_in
from . import (
    chatwoot,
    freshdesk,
    helpscout,
    intercom,
    mail,
    messengers,
    replies,
    slack,
    whatsapp,
    zendesk,
)
from .items import Item, Origin, snake_keys
from .threads import Threads

# Each takes an object, and gives its items or, if the object is not its own, `None`.
MAPPINGS = (
    intercom.items,
    chatwoot.items,
    helpscout.items,
    freshdesk.items,
    zendesk.items,
    slack.items,
    messengers.telegram,
    messengers.messenger,
    replies.items,
)
FILE_READERS = (mail, whatsapp)  # of files that are not tables
_PLAIN_KEYS = ({"role", "content"}, {"from", "value"}, {"speaker", "text"})
_DEPTH, _RECORDS_TRIED = 4, 20

__all__ = ["Threads", "header_for", "read_file", "read_table"]


def header_for(options: ReadOptions) -> Any:
    """Reads a row as the names of columns, of a plain table or of an export."""

    class Header(Columns):
        @property
        def is_header(self) -> bool:
            if columns_of(self.names, options).is_header:
                return True
            row = snake_keys(dict.fromkeys(self.names, ""))
            return _items_of(row, Origin("", options), depth=0) is not None

    return lambda names: Header(names, options)


def read_file(file: DataFile, options: ReadOptions, threads: Threads, notes: Notes) -> list[Table]:
    """Gather the file's items, if it is an export. Returns those of its tables that are not."""
    for reader in FILE_READERS:
        if reader.recognises(file):
            with located(file.name):
                threads.add(reader.items(file))
            return []
    if is_json(file):
        rest = read_table(Table(file.name, json_records(file, unwrap=False)), options, threads)
        return [Table(file.name, json_records(file))] if rest else []
    tables = tables_in(file, header_for(options), notes)
    return [rest for table in tables if (rest := read_table(table, options, threads, rows=True))]


def read_table(
    table: Table, options: ReadOptions, threads: Threads, rows: bool = False
) -> Table | None:
    """The same for one table, which is returned if it is no export."""
    origin, records = Origin(table.name, options), iter(table.records)

    def items_of(record: Any) -> list[Item] | None:
        return _items_of(snake_keys(record) if rows else record, origin, _DEPTH)

    with located(table.name):
        first = list(islice(records, _RECORDS_TRIED))
        if all(items_of(record) is None for _, record in first):
            return Table(table.name, chain(first, records))
        for place, record in chain(first, records):
            with located(place):
                items = items_of(record)
                threads.add(items or ())
                threads.notes["records skipped: no message in them"] += items is None
    return None


def _is_plain(record: Mapping[str, Any]) -> bool:
    firsts = (items[0] for items in record.values() if items and isinstance(items, list))
    return any(
        isinstance(item, Mapping) and any(item.keys() >= keys for keys in _PLAIN_KEYS)
        for item in (record, *firsts)
    )


def _items_of(value: Any, origin: Origin, depth: int) -> list[Item] | None:
    """Those of the first mapping that knows it, or else of whatever it wraps."""
    children: Iterator[Any] = iter(value if isinstance(value, list) else ())
    if isinstance(value, Mapping):
        for mapping in MAPPINGS:
            if (items := mapping(value, origin)) is not None:
                return list(items)
        # What stands in a plain chat, such as a ticket that a tool looked up, is no export.
        children = iter(() if _is_plain(value) else value.values())
    nested = (child for child in children if depth and isinstance(child, Mapping | list))
    found = [
        items for child in nested if (items := _items_of(child, origin, depth - 1)) is not None
    ]
    return list(chain(*found)) if found else None
