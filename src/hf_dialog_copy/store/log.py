"""Who changed the answers and phrases, and when. It is among the events, so it is never pushed."""

import getpass
import secrets
import time
from typing import NamedTuple

from .schema import EVENTS
from .transaction import Row, Transaction

_KIND = "change "


class Change(NamedTuple):
    time: float
    by: str
    action: str  # `approve`, `delete`, `retire`, `replace` or `restore`
    subject: str  # a phrase, or the ids of answers, whose text must go when they are deleted
    new: str | None = None


def log_change(db: Transaction, by: str, action: str, subject: str, new: str | None = None) -> None:
    """Where nobody is named, it is put down to the user who is logged in."""
    change = Change(time.time(), by or _login(), action, subject, new)
    db.put(EVENTS, {_KIND + secrets.token_hex(8): change._asdict()})


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def changes_logged(db: Transaction) -> list[Change]:
    """The latest first."""
    changes = (Change(**row.data) for row in db.rows_from(EVENTS, _KIND))
    return sorted(changes, key=lambda change: -change.time)


def feedback_events(db: Transaction) -> list[Row]:
    return [row for row in db.rows(EVENTS) if not row.key.startswith(_KIND)]
