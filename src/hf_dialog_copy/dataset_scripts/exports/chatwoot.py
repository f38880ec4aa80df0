"""Chatwoot: messages from its API, its webhooks or its database's `messages` table."""

import re
from collections.abc import Iterable

from ...dialogue import ASSISTANT, USER
from ..internal_notes import truth_of
from ..people import person_in
from .items import (
    AUTOMATIC,
    BOT,
    EVENT,
    NOTE,
    UNSENT,
    Item,
    Message,
    Origin,
    Record,
    at,
    first_reason,
    names_its_speaker,
    text_at,
)

_TYPES = {"0": "incoming", "1": "outgoing", "2": "activity", "3": "template"}
_SENDERS = {"Contact": "incoming", "User": "outgoing"}
_IMAGE = re.compile(r"!\[[^\]\n]{0,200}\]\([^)\s]{0,2000}\)")  # messages are in Markdown


def items(record: Record, origin: Origin) -> Iterable[Item] | None:
    if not record.keys() >= {"message_type", "content"} or names_its_speaker(record):
        return None
    given = text_at(record, "message_type").casefold().removesuffix(".0")
    # "User" is the agent, and "Contact" the customer.
    sender = text_at(record, "sender_type") or text_at(record, "sender", "type")
    kind = _TYPES.get(given, given)
    if kind not in _TYPES.values() and not kind.isalpha():  # a spreadsheet spoilt the number
        kind = _SENDERS.get(sender.title(), kind)
    conversation = text_at(record, "conversation_id") or text_at(record, "conversation", "id")
    if kind not in _TYPES.values() or not conversation:
        return None
    author = person_in(record.get("sender"), USER if kind == "incoming" else ASSISTANT)
    attributes = str(record.get("content_attributes")) + str(record.get("additional_attributes"))
    reasons = {
        NOTE: truth_of(record, "private"),
        EVENT: kind == "activity",
        AUTOMATIC: kind == "template"
        or re.search(r"(automation_rule|campaign)_id\W+\d", attributes),
        BOT: re.search("bot|captain", sender, re.IGNORECASE),
        UNSENT: at(record, "content_attributes", "deleted"),
    }
    message = Message(
        conversation,
        author._replace(id=author.id or text_at(record, "sender_id"), alias=f"{given} {sender}"),
        _IMAGE.sub("", text_at(record, "content")),
        text_at(record, "created_at") or text_at(record, "timestamp"),
        text_at(record, "id"),
        first_reason(reasons),
    )
    return [message]
