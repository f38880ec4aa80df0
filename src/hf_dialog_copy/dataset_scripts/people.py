"""What a table says of who wrote a message, and of its ticket."""

import re
from collections.abc import Mapping
from typing import Any

from ..dialogue import TOOL, USER, Person, Turn
from ..dialogue.agents import agent_digest
from ..dialogue.roles import usual_role
from ..text.cleaning import clean_text, mended
from .columns import Columns
from .tables import cell

_IS_A_REPLY = re.compile(r"\s*(?:re|aw|sv|antw|r)\s*:", re.IGNORECASE)


def person_in(fields: Any, role: str = "", alias: str = "") -> Person:
    """From an object such as a help desk's `sender`. Its other keys may hold secrets."""
    fields = fields if isinstance(fields, Mapping) else {}

    def first(*keys: str) -> str:
        return next(filter(None, (cell(fields, key) for key in keys)), "")

    parts = first("first", "firstName", "first_name"), first("last", "lastName", "last_name")
    name = first("real_name", "name") or " ".join(parts).strip()
    return Person(role, mended(name), first("id"), first("email", "address"), alias)


def author_of(record: Mapping[str, Any], columns: Columns) -> Person:
    if isinstance(given := record.get(columns["role"] or ""), Mapping):
        author = person_in(given, cell(given, "role") or cell(given, "type"))
        return author._replace(role=author.role or author.name or author.email or author.id)
    names = (columns[f"author_{part}"] for part in ("name", "id", "email"))
    return Person(*(cell(record, name) for name in (columns["role"], *names)))


def customer_of(record: Mapping[str, Any], columns: Columns) -> tuple[Person, ...]:
    if isinstance(given := record.get(columns["customer_id"] or ""), Mapping):
        return (person_in(given, USER),)
    names = [columns[f"customer_{part}"] for part in ("name", "id", "email")]
    if not columns.has_turns:  # a whole exchange has no one author
        names = [
            n or columns[f"author_{p}"] for n, p in zip(names, ("name", "id", "email"), strict=True)
        ]
    used = {columns[field] for field in ("context", "text")}
    details = [cell(record, None if name in used else name) for name in names]
    return (Person(USER, *details),) if any(details) else ()


def agent_of(record: Mapping[str, Any], columns: Columns) -> str:
    """A digest of whoever the record says answered, if it has a column for that."""
    names = [name for name in columns.agents if name not in (columns["reply"], columns["text"])]
    found = (
        digest_of(person_in(record[n])) if isinstance(record[n], Mapping) else cell(record, n)
        for n in names
    )
    return agent_digest(*(its for its in found if its.casefold() not in ("true", "false")))


def digest_of(person: Person) -> str:
    return agent_digest(person.name, person.id, person.email)


def with_subject(turns: list[Turn], subject: str) -> list[Turn]:
    """A ticket's subject is part of its first turn, unless that says the same."""
    subject = " ".join(clean_text(subject).split())
    place = next((n for n, turn in enumerate(turns) if usual_role(turn.role) != TOOL), None)
    if place is None or not subject or _IS_A_REPLY.match(subject):
        return turns
    first = turns[place]
    start = subject.rstrip(".…")
    if start[:4] in first.content and " ".join(clean_text(first.content).split()).startswith(start):
        return turns
    # As a message of its own, so that a body in HTML is still seen to be HTML.
    return [*turns[:place], first._replace(content=subject, lines=()), *turns[place:]]
