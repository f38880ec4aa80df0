"""What an export is mapped onto."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ...dialogue import Person
from ...text.cleaning import cell_text
from ...text.records import name_of
from ..options import ReadOptions

# Why a message is no part of the conversation.
NOTE, EVENT, BOT = "internal notes dropped", "system events dropped", "bots' messages dropped"
AUTOMATIC, UNSENT = "automatic replies dropped", "drafts, spam and deleted messages dropped"

_SPEAKER_KEYS = ("role", "speaker", "author_role", "author_type", "sender_role", "from")

Record = Mapping[str, Any]


class Origin(NamedTuple):
    name: str  # of the file
    options: ReadOptions


class Message(NamedTuple):
    conversation: str  # empty where replies are linked to their `parents` instead
    author: Person  # with no role if the message does not say which side that is
    text: str
    time: str = ""
    id: str = ""
    dropped: str = ""
    parents: tuple[str, ...] = ()  # the ids of what it answers, the nearest first
    subject: str = ""


class Ticket(NamedTuple):
    id: str
    requester: Person
    subject: str = ""
    opening: Message | None = None
    is_opening_repeated: bool = False  # as its first message, wherever those are given


Item = Message | Ticket | Person


def names_its_speaker(record: Record) -> bool:
    """Such a row is a plain table's, whatever other columns it shares with an export."""
    return not record.keys().isdisjoint(_SPEAKER_KEYS)


def first_reason(reasons: Mapping[str, object]) -> str:
    """To drop a message, of those that hold."""
    return next((reason for reason, holds in reasons.items() if holds), "")


def at(record: Any, *path: str) -> Any:
    """The value at the end of these keys, if there is one."""
    for key in path:
        record = record.get(key) if isinstance(record, Mapping) else None
    return record


def text_at(record: Any, *path: str) -> str:
    value = at(record, *path)
    return "" if isinstance(value, Mapping | list) else cell_text(value).strip()


def list_at(record: Any, *path: str) -> list[Record]:
    value = at(record, *path)
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list) else []


def html_at(record: Any, *path: str) -> str:
    """For a field that always holds HTML, even where that begins with plain words."""
    text = text_at(record, *path)
    return f"<div>{text}</div>" if re.search("</[a-zA-Z]|<br", text) else text


def snake_keys(row: Record) -> dict[str, Any]:
    """A table's columns under the names that an API gives them, however they are spelled."""
    return dict(zip(_snake(tuple(row)), row.values(), strict=True))


@lru_cache(maxsize=64)
def _snake(names: tuple[str, ...]) -> list[str]:
    return [
        name_of(name).replace(" ", "_") if any(map(str.isalpha, name)) else name for name in names
    ]
