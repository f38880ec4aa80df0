"""Turns, dialogues and examples. Every reader yields these, and every later step takes them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

USER, ASSISTANT = "user", "assistant"
MAX_MESSAGE_CHARACTERS = 1_000_000
UNNAMED = "unnamed-"  # with its number in the data, the id of a dialogue that was given none


class Turn(NamedTuple):
    role: str
    content: str
    act: str | None = None

    def to_dict(self) -> dict[str, str]:
        return {key: value for key, value in self._asdict().items() if value is not None}


class Dialogue(NamedTuple):
    id: str
    turns: Sequence[Turn]

    def to_dict(self) -> dict[str, Any]:
        """One line of canonical JSON Lines."""
        return {"id": self.id, "messages": [turn.to_dict() for turn in self.turns]}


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
        if position > 0 and turn.role == reply_role:
            yield Example(dialogue, position)


def join_runs(messages: Iterable[Turn]) -> list[Turn]:
    """Join a speaker's consecutive messages into one turn, a line each, with the first act."""
    turns = []
    for role, group in groupby(messages, key=lambda message: message.role):
        run = list(group)
        act = next((message.act for message in run if message.act), None)
        turns.append(Turn(role, "\n".join(message.content for message in run), act))
    return turns


def alternating(texts: Sequence[Any]) -> list[dict[str, Any]]:
    """Bare texts as messages. The speakers take turns, and the last is the user."""
    return [
        {"role": USER if (len(texts) - index) % 2 else ASSISTANT, "content": text}
        for index, text in enumerate(texts)
    ]
