"""The one path from an export's items to dialogues."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from ...dialogue import ASSISTANT, USER, Dialogue, Person, Turn
from ...utils.errors import located
from ..options import Notes
from ..ordering import day_first_readings, order_of, time_of
from ..people import digest_of, with_subject
from .items import Item, Message, Ticket
from .links import linked_threads
from .mail import with_sides

_OPENING_CHARACTERS = 30


class Threads:
    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self._messages: dict[str, dict[object, Message]] = defaultdict(dict)
        self._tickets: dict[str, Ticket] = {}
        self._people: dict[str, Person] = {}
        self._shared: dict[Person, Person] = {}  # an agent is held once, not once a message

    def __bool__(self) -> bool:
        return bool(self._messages or self._tickets)

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, Message):
                messages = self._messages[item.conversation]
                # Pages of an export overlap, and a mail may be in two folders.
                key = item.id or len(messages)
                self.notes["repeated messages dropped"] += key in messages
                author = self._shared.setdefault(item.author, item.author)
                text = "" if item.dropped else item.text
                messages[key] = item._replace(author=author, text=text)
            elif isinstance(item, Ticket):
                self._tickets[item.id] = item
            elif item.id:
                self._people[item.id] = _merged(item, self._people.get(item.id))

    def dialogues(self) -> Iterator[Dialogue]:
        self._join_files_to_tickets()
        times = [m.time for messages in self._messages.values() for m in messages.values()]
        readings = day_first_readings(list(filter(None, times)))
        if linked := with_sides(list(self._messages.pop("", {}).values())):
            messages = self._in_order("", [self._identified(m, None) for m in linked], readings)
            self.notes.update(message.dropped for message in messages if message.dropped)
            for its_id, thread, repeated in linked_threads(messages, self.notes):
                yield _dialogue(its_id, thread, None, readings, repeated)
        for its_id in dict.fromkeys([*self._tickets, *self._messages]):
            ticket, given = self._tickets.pop(its_id, None), self._messages.pop(its_id, {})
            messages = self._in_order(its_id, list(given.values()), readings)
            if ticket and ticket.opening and not (messages and ticket.is_opening_repeated):
                messages.insert(0, ticket.opening)
            self.notes.update(message.dropped for message in messages if message.dropped)
            kept = [self._identified(m, ticket) for m in messages if not m.dropped]
            if ticket:
                ticket = ticket._replace(requester=self._known(ticket.requester))
            yield _dialogue(its_id, kept, ticket, readings)

    def _in_order(
        self, its_id: str, messages: list[Message], readings: list[bool]
    ) -> list[Message]:
        times = [message.time for message in messages]
        with located(f"conversation {its_id!r}" if its_id else "its messages"):
            return [messages[n] for n in order_of(times, readings)] if any(times) else messages

    def _known(self, person: Person) -> Person:
        return _merged(person, self._people.get(person.id)) if person.id else person

    def _identified(self, message: Message, ticket: Ticket | None) -> Message:
        """Its author gets their side as their role or, where that is unknown, their own name."""
        author = self._known(message.author)
        author = author._replace(role=message.author.role or author.role)
        if ticket and not message.author.role:
            is_requester = author.id == ticket.requester.id
            author = author._replace(role=USER if is_requester else author.role or ASSISTANT)
        role = author.role or author.email or author.id or author.name
        return message._replace(author=author._replace(role=role))

    def _join_files_to_tickets(self) -> None:
        """A file of comments may not say whose they are. The first repeats the ticket's opening."""
        by_opening = defaultdict(list)
        for ticket in self._tickets.values():
            if ticket.opening and ticket.is_opening_repeated and ticket.id not in self._messages:
                by_opening[_start_of(ticket.opening)].append(ticket.id)
        for name in [name for name in self._messages if name and name not in self._tickets]:
            messages = self._messages[name]
            numbers = re.findall(r"\d+", "/".join(PurePath(name).parts[-2:]))
            first = min(messages.values(), key=lambda message: message.time)
            ids = by_opening.get(_start_of(first), [])
            named = [n for n in numbers if n in self._tickets and not self._tickets[n].opening]
            fitting = ids if len(ids) == 1 else [n for n in numbers if n in ids] or named
            if len(fitting) == 1 and name.lower().endswith((".json", ".gz")):
                self._messages[fitting[0]] |= self._messages.pop(name)


def _start_of(message: Message) -> str:
    return "".join(re.findall(r"\w", re.sub("<[^<>]*>", "", message.text[:2000])))[
        :_OPENING_CHARACTERS
    ]


def _merged(person: Person, other: Person | None) -> Person:
    """An agent can ask too, so one sign of being an agent outweighs any of being a customer."""
    if other is None:
        return person
    merged = Person(*(own or its for own, its in zip(person, other, strict=True)))
    return merged._replace(role=ASSISTANT) if other.role == ASSISTANT else merged


def _dialogue(
    its_id: str,
    messages: Sequence[Message],
    ticket: Ticket | None,
    readings: list[bool],
    repeated: int = 0,
) -> Dialogue:
    """The first `repeated` messages are another dialogue's too, and only context here."""
    turns = [
        Turn(
            message.author.role,
            message.text,
            weight=int(n >= repeated),
            agent=digest_of(message.author),
            time=time_of(message.time, readings),
        )
        for n, message in enumerate(messages)
    ]
    subject = ticket.subject if ticket else messages[0].subject if messages else ""
    people = [message.author for message in messages]
    people += [ticket.requester._replace(role=USER)] if ticket and any(ticket.requester[1:]) else []
    return Dialogue(its_id, with_subject(turns, subject), tuple(dict.fromkeys(people)))
