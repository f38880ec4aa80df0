"""WhatsApp's "Export chat": a text file whose form depends on the phone and its language."""

import re
from collections.abc import Iterator

from ...dialogue import Person
from ..files import DataFile
from .items import EVENT, Item, Message

_MARKS = dict.fromkeys(map(ord, "\u200e\u200f\u202a\u202c\u2068\u2069"))  # of text direction
_DATE = r"\d{1,4}[-./] ?\d\d?[-./] ?\d{1,4}\.?"
_HALF_DAY = r"(?:[^\W\d]\.?\s?[^\W\d]\.?|[^\W\d]{4,12}\.?)"
_TIME = rf"(?:{_HALF_DAY}\s?)?\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?{_HALF_DAY})?"
_STAMP = rf"(?:{_DATE},?\s(?:à\s|um\s)?{_TIME}|{_TIME},\s{_DATE})"
_START = re.compile(rf"(?:\[{_STAMP}\]\s|{_STAMP}\s[-–]\s)(?:([^:\n]{{1,60}}):(?:\s|$))?")
# Stands in for a photo, a call or a deleted message.
_NO_TEXT = re.compile(
    r"<[^<>\n]*>|\S+ \(file attached\)|\w+ omitted|null|This message was deleted\.?"
    r"|You deleted this message\.?|Missed (?:voice|video) call.*|.*end-to-end encrypt.*"
)
_EDITED = re.compile(r" ?<This message was edited>$")
_is_an_event = re.compile(r" (?:changed|created|added|removed) |[\"“]").search


def recognises(file: DataFile) -> bool:
    lines = file.head.translate(_MARKS).strip().splitlines() if file.suffix == ".txt" else []
    return any(map(_START.match, lines[:3]))


def items(file: DataFile) -> Iterator[Item]:
    """The file is in order, so its dates, with the day or the month first, are not needed."""
    entries: list[tuple[str, bool, list[str]]] = []
    for line in re.split(r"\r\n?|\n", file.text):
        plain = line.translate(_MARKS)
        if start := _START.match(plain):
            # An iPhone marks what it wrote itself.
            is_phones = bool(re.search(r"^[^\]]*\][^:]*: \u200e", line))
            entries.append(((start[1] or "").lstrip("~ \u202f"), is_phones, [plain[start.end() :]]))
        elif entries:
            entries[-1][2].append(plain)
    for name, is_phones, lines in entries:
        text = _EDITED.sub("", "\n".join(lines).strip())
        is_event = is_phones or not name or _is_an_event(name) or _NO_TEXT.fullmatch(text)
        yield Message(file.name, Person(name, name), text, dropped=EVENT * bool(is_event))
