"""Help Scout: the Mailbox API's conversations and their threads, which are single messages."""

import re
from collections.abc import Iterable, Iterator

from ...dialogue import ASSISTANT, USER
from ..people import person_in
from .items import (
    AUTOMATIC,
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

_UNSEEN = ("note", "phone", "forwardparent", "forwardchild")  # by the customer


def items(record: Record, origin: Origin) -> Iterable[Item] | None:
    keys = record.keys()
    if keys & {"mailboxId", "mailbox", "primaryCustomer"} and keys & {
        "threads",
        "_embedded",
        "number",
    }:
        return _conversation(record)
    if keys >= {"type", "createdBy", "createdAt"}:
        link = re.search(r"conversations/(\d+)", str(record.get("_links")))
        return [_thread(record, link[1] if link else origin.name)]
    return None


def _conversation(conversation: Record) -> Iterator[Item]:
    its_id = text_at(conversation, "id")
    customer = person_in(conversation.get("primaryCustomer") or conversation.get("customer"), USER)
    yield Ticket(its_id, customer, text_at(conversation, "subject"))
    for thread in list_at(conversation, "_embedded", "threads") or list_at(conversation, "threads"):
        yield _thread(thread, its_id)


def _thread(thread: Record, conversation_id: str) -> Message:
    kind, side = text_at(thread, "type"), text_at(thread, "createdBy", "type")
    # An agent can enter what a customer said, and a chat has both sides under one type.
    is_customers = kind == "customer" or (kind not in ("message", "reply") and side == "customer")
    author = (
        thread.get("createdBy")
        if side == "customer" or not is_customers
        else thread.get("customer")
    )
    reasons = {
        NOTE: kind in _UNSEEN,
        EVENT: kind == "lineitem",
        UNSENT: text_at(thread, "state") not in ("", "published"),
        AUTOMATIC: not is_customers and at(thread, "source", "type") in ("workflows", "workflow"),
    }
    return Message(
        conversation_id,
        person_in(author, USER if is_customers else ASSISTANT),
        html_at(thread, "body"),
        text_at(thread, "createdAt"),
        text_at(thread, "id"),
        first_reason(reasons),
    )
