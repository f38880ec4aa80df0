"""JD.com's customer service corpus (Chen et al., 2019)."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ..dialogue import ASSISTANT, USER, Dialogue, Turn
from ..utils.errors import InputError
from .files import DataFile
from .options import Notes, ReadOptions

_HEADER = re.compile(r"session_id\tuser_id\twaiter_send\t", re.IGNORECASE)
# session_id, user_id, waiter_send, is_transfer, is_repeat, sku, content; nothing is quoted.
_ROW = re.compile(r"([^\t]+)\t[^\t]*\t([01])\t[01]\t[01]\t[^\t]*(?:\t(.*))?")


def recognises(file: DataFile) -> bool:
    return file.is_text and bool(_HEADER.match(file.first_line) or _ROW.match(file.first_line))


def read(file: DataFile, options: ReadOptions, notes: Notes) -> Iterator[Dialogue]:
    sessions = defaultdict(list)
    for number, line in file.lines():
        if row := _ROW.fullmatch(line):
            sessions[row[1]].append(Turn(ASSISTANT if row[2] == "1" else USER, row[3] or ""))
        elif not _HEADER.match(line):
            raise InputError(f"{file.name}: line {number} is not JDDC's seven tabbed fields.")
    return (Dialogue(session, turns) for session, turns in sessions.items())
