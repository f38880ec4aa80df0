"""Freshdesk: the API's tickets and their conversations, which are single messages."""

from collections.abc import Iterable, Iterator

from ...dialogue import ASSISTANT, USER, Person
from ..internal_notes import truth_of
from ..people import person_in
from .items import (
    AUTOMATIC,
    NOTE,
    UNSENT,
    Item,
    Message,
    Origin,
    Record,
    Ticket,
    first_reason,
    html_at,
    list_at,
    names_its_speaker,
    text_at,
)

_TICKET_KEYS = {"responder_id", "fr_escalated", "description_text", "due_by"}
_OUTBOUND_MAIL = "10"  # as a ticket's source
_FORWARDED = "8"  # as a message's: sent on to somebody else


def items(record: Record, origin: Origin) -> Iterable[Item] | None:
    keys = record.keys()
    if (
        keys >= {"incoming", "ticket_id"}
        and keys & {"body", "body_text"}
        and not names_its_speaker(record)
    ):
        return [_message(record, text_at(record, "ticket_id"))]
    if keys >= {"id", "requester_id"} and keys & _TICKET_KEYS:
        return _ticket(record)
    return None


def _ticket(ticket: Record) -> Iterator[Item]:
    its_id, requester = text_at(ticket, "id"), person_in(ticket.get("requester"), USER)
    name = requester.name or text_at(ticket, "requester_name")
    requester = requester._replace(id=text_at(ticket, "requester_id"), name=name)
    agent = Person(ASSISTANT, text_at(ticket, "responder_name"), text_at(ticket, "responder_id"))
    author = agent if text_at(ticket, "source") == _OUTBOUND_MAIL else requester
    text = html_at(ticket, "description") or text_at(ticket, "description_text")
    dropped = first_reason({UNSENT: truth_of(ticket, "spam") or truth_of(ticket, "deleted")})
    opening = Message(its_id, author, text, dropped=dropped)
    yield from (Ticket(its_id, requester, text_at(ticket, "subject"), opening), requester, agent)
    for message in (*list_at(ticket, "conversations"), *list_at(ticket, "notes")):
        yield _message(message.get("note", message), its_id)


def _message(message: Record, ticket_id: str) -> Message:
    role = USER if truth_of(message, "incoming") else ASSISTANT
    is_note = truth_of(message, "private") or text_at(message, "source") == _FORWARDED
    is_automatic = truth_of(message, "auto_response") or text_at(message, "automation_id")
    return Message(
        ticket_id,
        Person(role, id=text_at(message, "user_id"), alias=text_at(message, "incoming")),
        html_at(message, "body") or text_at(message, "body_text"),  # which has no line breaks
        text_at(message, "created_at"),
        text_at(message, "id"),
        first_reason({NOTE: is_note, AUTOMATIC: is_automatic}),
    )
