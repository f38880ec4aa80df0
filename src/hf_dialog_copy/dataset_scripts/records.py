"""Records as dialogues. A record is a whole chat, one turn, or a context with its reply."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..dialogue import ASSISTANT, Dialogue, Person, Turn, alternating
from ..dialogue.roles import usual_role
from ..dialogue.turns import DETAILS, with_details
from ..text.cleaning import message_text
from ..utils.errors import InputError, located
from .columns import Columns, NoMessages, columns_of
from .internal_notes import is_internal_note
from .options import Notes, ReadOptions
from .ordering import day_first_readings, order_of, time_of
from .people import agent_of, author_of, customer_of, digest_of, with_subject
from .tables import Table, cell


class _Message(NamedTuple):
    turn: Turn
    order: str
    people: tuple[Person, ...] = ()
    subject: str = ""
    time: str = ""

    def within(self, record: Mapping[str, Any], columns: Columns) -> "_Message":
        """With the agent and time of the chat that holds it, unless it has its own."""
        turn = self.turn._replace(agent=self.turn.agent or agent_of(record, columns))
        return self._replace(turn=turn, time=self.time or _time(record, columns))


def dialogues_in(table: Table, options: ReadOptions, notes: Notes) -> Iterator[Dialogue]:
    """A dialogue that the table gives no id has an empty one."""
    with located(table.name):
        reader, unread = _Reader(options, notes), list[NoMessages]()
        for place, record in table.records:
            try:
                with located(place):
                    reader.read(record, place)
            except NoMessages as error:  # such as a photo, or a service event
                unread.append(error if not unread else unread[0])
        if unread and len(unread) >= reader.count:
            raise unread[0]
        notes["records skipped: no message in them"] += len(unread)
        yield from reader.dialogues()


class _Reader:
    def __init__(self, options: ReadOptions, notes: Notes) -> None:
        self.options, self.notes = options, notes
        self.chats: list[tuple[str, list[_Message]]] = []
        self.by_id: dict[str, list[_Message]] = {}  # the chats that come a turn at a time
        self.last_id = ""
        self.id_counts: Counter[str] = Counter()  # of the rows that give each id
        self.first_unsure: str | None = None  # a row with no id, unless its neighbours agree
        self.unsure_since_id: str | None = None
        self.without_id: list[Mapping[str, Any]] = []

    @property
    def count(self) -> int:
        return sum(max(1, len(chat)) for _, chat in self.chats)

    def read(self, record: Any, place: str) -> None:
        if isinstance(record, list | tuple):
            self.chats.append(("", self._messages(record)))
            return
        columns = self._columns(record)
        messages = record.get(columns["messages"])
        if isinstance(messages, list | tuple):
            its_id = "" if columns["id"] == columns["messages"] else cell(record, columns["id"])
            messages = with_details(messages, record.get(DETAILS))
            chat = [message.within(record, columns) for message in self._messages(messages)]
            if chat:
                customer = customer_of(record, columns)
                people, subject = (*chat[0].people, *customer), cell(record, columns["subject"])
                chat[0] = chat[0]._replace(people=people, subject=subject or chat[0].subject)
            self.chats.append((its_id, chat))
        elif columns.has_turns:
            self._read_turn(record, columns, place)
        elif columns.has_pairs:
            self._read_pair(record, columns)
        elif isinstance(parsed := _as_list(messages), list):
            self.read({**record, columns["messages"]: parsed}, place)
        else:
            raise columns.unclear()

    def dialogues(self) -> Iterator[Dialogue]:
        self._check_told_apart()
        self._check_empty_ids()
        readings = day_first_readings([m.order for _, chat in self.chats for m in chat if m.order])
        for_times = day_first_readings([m.time for _, chat in self.chats for m in chat if m.time])
        for its_id, chat in self.chats:
            values = [message.order for message in chat]
            with located(f"conversation {its_id!r}"):
                order = order_of(values, readings) if any(values) else range(len(chat))
            subject = next((message.subject for message in chat if message.subject), "")
            people = tuple(dict.fromkeys(person for message in chat for person in message.people))
            turns = [chat[n].turn._replace(time=time_of(chat[n].time, for_times)) for n in order]
            yield Dialogue(its_id, with_subject(turns, subject), people)

    def _columns(self, record: Any) -> Columns:
        if not isinstance(record, Mapping):
            kind = "a list" if isinstance(record, list) else "a lone value"
            raise NoMessages(f"expected a chat or a message with a role and text, not {kind}.")
        return columns_of(tuple(record), self.options)

    def _read_turn(self, record: Mapping[str, Any], columns: Columns, place: str) -> None:
        columns.check_flags()
        its_id, messages = cell(record, columns["id"]), self._messages([record])
        if not columns["id"]:
            self.without_id.append(record)
        elif its_id:
            if its_id != self.last_id:
                self.first_unsure = self.first_unsure or self.unsure_since_id
            self.id_counts[its_id] += 1
            self.unsure_since_id = None
        else:
            its_id = self.last_id
            if any(message.turn.role and message.turn.content for message in messages):
                self.unsure_since_id = self.unsure_since_id or place
                self.notes["rows with no conversation id, read as part of the one above"] += 1
        if its_id not in self.by_id:
            self.by_id[its_id] = []
            self.chats.append((its_id, self.by_id[its_id]))
        self.last_id = its_id
        self.by_id[its_id] += messages

    def _read_pair(self, record: Mapping[str, Any], columns: Columns) -> None:
        columns.check_flags()
        if self._is_note(record, columns):
            return
        context, reply = (_as_list(record[columns[field] or ""]) for field in ("context", "reply"))
        if not isinstance(context, list):
            context = [context]
        if not (isinstance(reply, list) and reply and isinstance(reply[0], Mapping)):
            act = cell(record, columns["act"])
            reply = [{"role": ASSISTANT, "content": record[columns["reply"] or ""], "act": act}]
        turns = (
            context if all(isinstance(item, Mapping) for item in context) else alternating(context)
        )
        messages = _Reader(ReadOptions(), self.notes)._messages([*turns, *reply])
        messages[:1] = [m._replace(people=customer_of(record, columns)) for m in messages[:1]]
        messages = [message.within(record, columns) for message in messages]
        self.chats.append((cell(record, columns["id"]), messages))

    def _messages(self, records: Sequence[Any]) -> list[_Message]:
        read = [(record, self._columns(record)) for record in records]
        spoken = [(r, c) for r, c in read if c["role"] and (c["text"] or "tool_calls" in r)]
        if read and not spoken:
            raise read[0][1].unclear()
        self.notes["records skipped: no message in them"] += len(read) - len(spoken)
        return [_message(*pair) for pair in spoken if not self._is_note(*pair)]

    def _is_note(self, record: Mapping[str, Any], columns: Columns) -> bool:
        is_note = is_internal_note(record, columns)
        self.notes["internal notes dropped"] += is_note
        return is_note

    def _check_empty_ids(self) -> None:
        """An empty id means "as above" only in a table that gives each id just once."""
        place, counts = self.first_unsure or self.unsure_since_id, self.id_counts.values()
        is_given_once = 2 * sum(count == 1 for count in counts) > len(counts)
        if place and not is_given_once:
            raise InputError(
                f"{place} has no conversation id, and may not belong to the conversation above. "
                "Fill in the empty ids, or delete those rows."
            )

    def _check_told_apart(self) -> None:
        """Refuse to run several conversations together, or to cut one up into its messages."""
        if len(self.by_id) > 1 and all(len(chat) < 2 for chat in self.by_id.values()):
            raise InputError(
                "every row has an id of its own, so no conversation has two messages. Name the "
                "conversation's column with --id-column, or pass `none` if there is only one."
            )
        if not self.without_id or self.options.id_column:
            return
        columns = self._columns(self.without_id[0])
        used = {columns[field] for field in ("role", "text", "order", "date", "act")}
        used.update(columns.public, columns.private, columns.kinds)
        for name in (name for name in columns.names if name not in used):
            speakers = defaultdict(set)
            for record in self.without_id:
                speakers[cell(record, name)].add(cell(record, columns["role"]))
            if sum(len(roles) > 1 for roles in speakers.values()) > max(1, len(speakers) / 2):
                raise InputError(
                    f"no conversation id among the columns {', '.join(map(repr, columns.names))}. "
                    f"If it is {name!r}, pass that as --id-column. If all of the rows are one "
                    "conversation, pass --id-column none."
                )
        self.notes["files or sheets with no id column, each read as one conversation"] += 1


def _message(record: Mapping[str, Any], columns: Columns) -> _Message:
    author = author_of(record, columns)
    texts = (message_text(usual_role(author.role), record.get(name)) for name in columns.texts)
    weight = int(cell(record, columns["weight"]) not in ("0", "0.0", "False"))
    act = cell(record, columns["act"]) or None
    text, agent = next(filter(str.strip, texts), ""), digest_of(author) or agent_of(record, columns)
    turn = Turn(author.role, text, act, (), weight, _lines(record, columns), agent)
    order = cell(record, columns["order"])
    if columns["order"] != columns["date"] and re.match(r"\d\d?:", order):
        order = f"{cell(record, columns['date'])} {order}".strip()
    people = (*[author] * any(author[1:]), *customer_of(record, columns))
    return _Message(turn, order, people, cell(record, columns["subject"]), _time(record, columns))


def _time(record: Mapping[str, Any], columns: Columns) -> str:
    time = cell(record, columns["time"])
    return f"{cell(record, columns['date'])} {time}" if re.match(r"\d\d?:", time) else time


def _lines(record: Mapping[str, Any], columns: Columns) -> tuple[int, ...]:
    """As `convert` prints them."""
    lines = record.get(columns["lines"] or "")
    are_counts = isinstance(lines, list) and all(
        re.fullmatch(r"[1-9]\d{0,5}", str(n)) for n in lines
    )
    return tuple(map(int, lines or ())) if are_counts else ()


def _as_list(value: Any) -> Any:
    """A cell that holds a JSON list of messages, parsed. Any other value, as it is."""
    if isinstance(value, str) and re.match(r'\s*\[\s*[{"]', value):
        try:
            return json.loads(value)
        except json.JSONDecodeError:
            pass
    return value
