"""Intercom: the API's conversations, of version 1 or 2."""

from collections.abc import Iterable, Iterator

from ...dialogue import ASSISTANT, USER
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
    Ticket,
    at,
    first_reason,
    html_at,
    list_at,
    text_at,
)

_AGENTS = ("admin", "team")
_SENT_BY_RULE = ("automated", "campaigns_initiated", "operator_initiated")


def items(record: Record, origin: Origin) -> Iterable[Item] | None:
    first = record.get("source") or record.get("conversation_message")
    is_listed = record.get("type") == "conversation" and at(first, "author")
    return _conversation(record, first) if is_listed or "conversation_parts" in record else None


def _conversation(conversation: Record, first: Record | None) -> Iterator[Item]:
    its_id = text_at(conversation, "id")
    opening = _message(first or {}, its_id)
    contact = next(iter(list_at(conversation, "contacts", "contacts")), conversation.get("user"))
    requester = opening.author if opening.author.role == USER else person_in(contact, USER)
    subject = "" if opening.dropped else html_at(first, "subject")
    yield Ticket(its_id, requester, subject, opening)
    parts = conversation.get("conversation_parts")
    for part in list_at(parts, "conversation_parts") or list_at(conversation, "conversation_parts"):
        yield _message(part, its_id)


def _message(part: Record, conversation_id: str) -> Message:
    kind, text = text_at(part, "author", "type"), html_at(part, "body")
    # Closing or assigning a conversation can come with a reply.
    reasons = {
        NOTE: "note" in text_at(part, "part_type"),
        EVENT: not text and text_at(part, "part_type") != "comment",
        BOT: kind == "bot" or at(part, "author", "from_ai_agent"),
        AUTOMATIC: text_at(part, "delivered_as") in _SENT_BY_RULE,
        UNSENT: part.get("redacted"),
    }
    return Message(
        conversation_id,
        person_in(part.get("author"), ASSISTANT if kind in _AGENTS else USER, kind),
        text,
        text_at(part, "created_at"),
        text_at(part, "id"),
        first_reason(reasons),
    )
