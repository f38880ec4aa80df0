"""Turns, dialogues and examples. Every reader yields these, and every later step takes them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

USER, ASSISTANT, TOOL = "user", "assistant", "tool"
MAX_MESSAGE_CHARACTERS = 1_000_000
DETAILS = "reply_details"
UNNAMED = "unnamed-"  # with its number in the data, the id of a dialogue that was given none


class Turn(NamedTuple):
    """The last three fields are kept only for replies."""

    role: str
    content: str
    act: str | None = None
    records: tuple[str, ...] = ()  # the contents of the `tool` messages that follow it
    weight: int = 1  # with 0, a reply is only context for later ones
    lines: tuple[int, ...] = ()  # how many each of its messages has, if there are several
    agent: str = ""  # who sent it, as `agent_digest` gives that
    time: int = 0  # when, in seconds since 1970, if that is known

    @property
    def identity(self) -> "tuple[Any, ...]":
        """The fields that stored keys and ids are digests of."""
        return self[:5]

    def messages(self) -> list[str]:
        """Its text as it was sent. If an edit has changed its lines, each counts as a message."""
        if not self.lines:
            return [self.content]
        lines = self.content.split("\n")
        if len(lines) != sum(self.lines):
            return lines
        rest = iter(lines)
        return ["\n".join(islice(rest, count)) for count in self.lines]

    def details(self) -> dict[str, Any]:
        time = self.time and datetime.fromtimestamp(self.time, UTC).isoformat()
        known = {"lines": list(self.lines), "agent": self.agent, "time": time}
        return {name: value for name, value in known.items() if value}

    def to_messages(self) -> list[dict[str, Any]]:
        own: dict[str, Any] = {"role": self.role, "content": self.content}
        own |= ({"act": self.act} if self.act else {}) | ({} if self.weight else {"weight": 0})
        return [own, *({"role": TOOL, "content": record} for record in self.records)]


class Person(NamedTuple):
    """Who somebody in a conversation is, where its source says. None of it is ever stored."""

    role: str  # that their turns have
    name: str = ""
    id: str = ""
    email: str = ""
    alias: str = ""  # the source's own word for their side, such as Chatwoot's "Contact"


class Dialogue(NamedTuple):
    id: str
    turns: Sequence[Turn]
    people: tuple[Person, ...] = ()
    addresses: tuple[str, ...] = ()  # that the customer's messages held before they were cleaned

    def customer_keys(self, reply_role: str) -> set[str]:
        """The ids and addresses that its source gives for the other party."""
        others = (person for person in self.people if person.role != reply_role)
        return {key.casefold() for person in others for key in (person.id, person.email) if key}

    def to_dict(self) -> dict[str, Any]:
        """One line of canonical JSON Lines."""
        messages, details = list[dict[str, Any]](), []
        for turn in self.turns:
            details += [{"message": len(messages)} | its] if (its := turn.details()) else []
            messages += turn.to_messages()
        return {"id": self.id, "messages": messages} | ({DETAILS: details} if details else {})


def with_details(messages: Sequence[Any], details: Any) -> list[Any]:
    """The messages of a line that `Dialogue.to_dict` gave, each with its own details."""
    given = (
        (dict(its) for its in details if isinstance(its, Mapping))
        if isinstance(details, list)
        else ()
    )
    by_place = {str(its.pop("message", "")): its for its in given}
    return [{**m, **by_place[str(n)]} if str(n) in by_place else m for n, m in enumerate(messages)]


class Example(NamedTuple):
    """A reply to learn, or a case to copy from: one turn of a dialogue and what led to it."""

    dialogue: Dialogue
    position: int

    @property
    def reply(self) -> Turn:
        return self.dialogue.turns[self.position]

    def context(self, max_turns: int) -> Sequence[Turn]:
        return self.dialogue.turns[max(0, self.position - max_turns) : self.position]

    def turns(self, max_context: int) -> list[Turn]:
        return [*self.context(max_context), self.reply]


def examples_of(dialogue: Dialogue, reply_role: str) -> Iterator[Example]:
    for position, turn in enumerate(dialogue.turns):
        if position > 0 and turn.role == reply_role and turn.weight:
            yield Example(dialogue, position)


def runs_of(messages: Sequence[Turn]) -> list[list[int]]:
    """The places of each turn's messages: one speaker's, and any records after them.

    Records that open a conversation belong to its first turn.
    """
    runs: list[list[int]] = [[]]
    speaker = None
    for place, message in enumerate(messages):
        if message.role != TOOL:
            if speaker is not None and message.role != messages[place - 1].role:
                runs.append([])
            speaker = message.role
        runs[-1].append(place)
    return [] if speaker is None else runs


def join_runs(messages: Iterable[Turn], reply_role: str = "") -> list[Turn]:
    """Join a speaker's consecutive messages into one turn, a line each, with the first act.

    A turn of the `reply_role` also notes where its messages end.
    """
    messages, turns = list(messages), []
    for places in runs_of(messages):
        run = [messages[place] for place in places]
        said = [message for message in run if message.role != TOOL]
        act = next((message.act for message in said if message.act), None)
        records = tuple(message.content for message in run if message.role == TOOL)
        text, weight = "\n".join(m.content for m in said), min(m.weight for m in said)
        turn = said[0]._replace(content=text, act=act, records=records, weight=weight)
        if turn.role == reply_role and len(said) > 1:
            lines = (text.count("\n") + 1 for message in said for text in message.messages())
            turn = turn._replace(lines=tuple(lines))
        turns.append(turn)
    return turns


def alternating(texts: Sequence[Any]) -> list[dict[str, Any]]:
    """Bare texts as messages. The speakers take turns, and the last is the user."""
    return [
        {"role": USER if (len(texts) - index) % 2 else ASSISTANT, "content": text}
        for index, text in enumerate(texts)
    ]
