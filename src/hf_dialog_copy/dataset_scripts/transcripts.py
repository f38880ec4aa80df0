"""A team's own conversations, canonical JSON Lines among them. See docs/data.md."""

from collections.abc import Iterator

from ..dialogue import Dialogue
from .columns import columns_of
from .files import DataFile
from .options import Notes, ReadOptions
from .records import dialogues_in
from .tables import tables_in


def recognises(file: DataFile) -> bool:
    return True


def read(file: DataFile, options: ReadOptions, notes: Notes) -> Iterator[Dialogue]:
    for table in tables_in(file, lambda names: columns_of(names, options), notes):
        yield from dialogues_in(table, options, notes)
