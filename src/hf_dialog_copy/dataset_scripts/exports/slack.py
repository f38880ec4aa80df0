"""Slack's workspace export: a folder for each channel, with a file for each day."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from ...dialogue import Person
from ..people import person_in
from .items import BOT, EVENT, Item, Message, Origin, Record, first_reason, text_at

_SPOKEN = ("", "thread_broadcast", "file_share", "me_message")  # subtypes
_LINK = re.compile(r"<(?:mailto:)?([^<>|\s]+)(?:\|([^<>]*))?>")
_DIRECT_CHAT = re.compile(r"D[A-Z\d]{8,}")


def items(record: Record, origin: Origin) -> Iterable[Item] | None:
    keys = record.keys()
    if keys >= {"id", "profile"} and keys & {"team_id", "is_bot", "real_name"}:  # from users.json
        profile = record["profile"] if isinstance(record["profile"], dict) else {}
        return [person_in({**record, **profile, "id": record["id"]})]
    if not (keys >= {"ts", "text"} and record.get("type") == "message"):
        return None
    channel, time = PurePath(origin.name).parent.name, text_at(record, "ts")
    # In a channel, only a thread says what a message answers.
    thread = text_at(record, "thread_ts") or ("" if _DIRECT_CHAT.fullmatch(channel) else time)
    author = Person("", text_at(record, "user_profile", "real_name"), text_at(record, "user"))
    subtype = text_at(record, "subtype")
    reasons = {
        BOT: "bot_id" in record or subtype == "bot_message" or author.id == "USLACKBOT",
        EVENT: subtype not in _SPOKEN,
    }
    text = _LINK.sub(_as_shown, text_at(record, "text"))
    return [Message(thread or channel, author, text, time, time, first_reason(reasons))]


def _as_shown(link: re.Match[str]) -> str:
    target, label = link.groups()
    if target[0] in "@#!":
        return target[0].replace("!", "@") + (label or target[1:]).lstrip("@")
    return target if not label or target.endswith(label) else f"{label} ({target})"
