"""Zendesk: the account's JSON export, and the API's tickets, comments, audits and users."""

from collections.abc import Iterable, Iterator

from ...dialogue import ASSISTANT, USER, Person
from ..columns import columns_of
from ..internal_notes import truth_of
from ..people import person_in
from .items import (
    AUTOMATIC,
    EVENT,
    NOTE,
    Item,
    Message,
    Origin,
    Record,
    Ticket,
    at,
    html_at,
    list_at,
    names_its_speaker,
    text_at,
)

_SIDES = {"end-user": USER, "agent": ASSISTANT, "admin": ASSISTANT}
_SYSTEM_USER = "-1"


def items(record: Record, origin: Origin) -> Iterable[Item] | None:
    keys = record.keys()
    has_requester = "requester_id" in keys or at(record, "requester", "id")
    if has_requester and "id" in keys and keys & {"description", "comments"} and "body" not in keys:
        return _ticket(record)
    if keys >= {"events", "ticket_id", "author_id"}:  # an audit
        comments = [e for e in list_at(record, "events") if e.get("type") == "Comment"]
        return [
            i for c in comments for i in _comment({**record, **c}, text_at(record, "ticket_id"))
        ]
    if keys >= {"author_id", "public"} and keys & {"body", "plain_body"}:
        its_id = text_at(record, "ticket_id") or origin.name
        return None if names_its_speaker(record) else _comment(record, its_id)
    is_user = keys >= {"id", "name"} and text_at(record, "role") in _SIDES
    if is_user and not columns_of(tuple(record), origin.options)["text"]:
        return [_user(record)]
    return None


def _user(fields: Record | None) -> Person:
    return person_in(fields, _SIDES.get(text_at(fields, "role"), ""))


def _ticket(ticket: Record) -> Iterator[Item]:
    its_id = text_at(ticket, "id")
    requester = _user(ticket.get("requester") or at(ticket, "via", "source", "from"))
    requester = requester._replace(id=text_at(ticket, "requester_id") or requester.id)
    submitter = (
        text_at(ticket, "submitter_id") or text_at(ticket, "submitter", "id") or requester.id
    )
    opening = Message(
        its_id,
        Person("", id=submitter),
        text_at(ticket, "description"),
        dropped=NOTE * (ticket.get("is_public") is False),
    )
    yield Ticket(its_id, requester, text_at(ticket, "subject"), opening, is_opening_repeated=True)
    yield requester._replace(role=requester.role or USER)
    yield from map(_user, [ticket.get("submitter"), *list_at(ticket, "collaborator")])
    assignee = text_at(ticket, "assignee_id") or text_at(ticket, "assignee", "id")
    yield person_in(ticket.get("assignee"))._replace(role=ASSISTANT, id=assignee)
    for key in ("collaborator_ids", "email_cc_ids"):  # people in copy are not the agent
        yield from (
            Person(USER, id=str(n)) for n in ticket.get(key) or () if isinstance(n, str | int)
        )
    for comment in list_at(ticket, "comments"):
        yield from _comment(comment, its_id)


def _comment(comment: Record, ticket_id: str) -> Iterator[Item]:
    author = Person("", id=text_at(comment, "author_id"))
    is_rule = text_at(comment, "via", "channel") == "rule" or author.id == _SYSTEM_USER
    dropped = AUTOMATIC if is_rule else NOTE if truth_of(comment, "public") is False else ""
    is_event = (
        text_at(comment, "type") == "VoiceComment"
        or text_at(comment, "via", "source", "rel") == "merge"
    )
    # `body` keeps the Markdown that the agent typed, and `plain_body` loses the links.
    text = (
        html_at(comment, "html_body") or text_at(comment, "body") or text_at(comment, "plain_body")
    )
    time, its_id = text_at(comment, "created_at"), text_at(comment, "id")
    yield Message(ticket_id, author, text, time, its_id, dropped or EVENT * is_event)
