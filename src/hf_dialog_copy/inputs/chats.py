"""A caller's messages as the turns of a conversation, and back."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from ..configuration import DialogConfig
from ..dialogue import ASSISTANT, MAX_MESSAGE_CHARACTERS, TOOL, USER, Turn, join_runs
from ..dialogue.agents import agent_digest
from ..dialogue.roles import usual_role
from ..retrieval.ranking import ANYONE, Sender
from ..text.cleaning import (
    content_text,
    json_text,
    normalised,
    plain_text,
    read_message,
    why_skipped,
)
from ..text.words import GLUE, split_words
from ..utils.errors import InputError

MAX_TYPED_CHARACTERS = 20_000
_CHARACTERS_SENT = 400

Chat = Sequence[Mapping[str, Any]]
# For all conversations, or for each.
GivenFacts = Mapping[str, Any] | Sequence[Mapping[str, Any] | None] | None


class Prompt(NamedTuple):
    turns: list[Turn]
    begun: str = ""  # the start of the reply, where the last message is to be continued
    ending: str = ""  # the rest of its last word, if that was left half typed
    sender: Sender = ANYONE

    @property
    def begun_words(self) -> list[str]:
        """To the network, a message that has been sent is the start of its reply too."""
        sent = self.sender.sent[-_CHARACTERS_SENT:]
        before = [*split_words(sent), "\n", GLUE] if sent else []
        return before + split_words((self.begun + self.ending).rstrip(" "))


def read_chat(messages: Chat, config: DialogConfig) -> list[Turn]:
    """Messages as turns in the model's own roles, read as those of a file are."""
    read = list(spoken_in(messages, config).values())
    return join_runs(read) or join_runs([Turn(config.other_role, ""), *read])


def with_facts(turns: list[Turn], facts: Mapping[str, Any] | None) -> list[Turn]:
    """Facts are a record that ends the conversation."""
    if facts is not None and not isinstance(facts, Mapping):
        raise InputError('facts must map names to values, as {"customer name": "Ada"} does.')
    if not facts:
        return turns
    record = plain_text(json_text(dict(facts)))
    if len(record) > MAX_MESSAGE_CHARACTERS:
        raise InputError(f"The facts are over the limit of {MAX_MESSAGE_CHARACTERS:,} characters.")
    return [*turns[:-1], turns[-1]._replace(records=(*turns[-1].records, record))]


def facts_for_each(facts: GivenFacts, count: int) -> list[Any]:
    each = list(facts) if isinstance(facts, list | tuple) else [facts] * count
    if len(each) != count:
        raise InputError(f"Got {len(each)} sets of facts for a batch of {count} conversations.")
    return each


def split_begun(messages: Chat, config: DialogConfig) -> tuple[Chat, str]:
    """A last message from the replying role is a reply that has been begun."""
    spoken = spoken_in(messages, config)
    last = max(spoken, default=None)  # a record after a reply calls for a new one
    if last is None or spoken[last].role != config.reply_role:
        return messages, ""
    return messages[:last], read_typed(content_text(messages[last]["content"]))


def prompt_for(
    messages: Chat,
    config: DialogConfig,
    facts: Mapping[str, Any] | None,
    agent: str,
    now: datetime | None,
    follow_up: bool,
) -> Prompt:
    """With `follow_up`, the agent's last messages are the part of the reply that has been sent."""
    if not isinstance(now, datetime | None):
        raise InputError("now must be a datetime, in the time zone that the greeting is for.")
    turns, sent = read_chat(messages, config), ""
    if follow_up and len(turns) > 1 and turns[-1].role == config.reply_role:
        *turns, asked, last = turns
        turns, sent = [*turns, asked._replace(records=asked.records + last.records)], last.content
    return Prompt(
        with_facts(turns, facts), sender=Sender(agent_digest(str(agent or "")), now, sent)
    )


def read_typed(typed: str) -> str:
    """The start of a reply, read as a message is, but with any space at its end."""
    if len(typed) > MAX_TYPED_CHARACTERS:
        raise InputError(
            f"The typed text is over the limit of {MAX_TYPED_CHARACTERS:,} characters."
        )
    return normalised(typed).lstrip()


def spoken_in(messages: Chat, config: DialogConfig) -> dict[int, Turn]:
    """The messages that are part of the conversation, by their places in it."""
    read = [read_message(message["role"], message.get("content")) for message in messages]
    if any(len(message.content) > MAX_MESSAGE_CHARACTERS for message in read):
        raise InputError(f"A message is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters.")
    return {
        place: message._replace(role=role_of(message.role, config))
        for place, message in enumerate(read)
        if not why_skipped(message)
    }


def role_of(name: str, config: DialogConfig) -> str:
    chat_roles = {ASSISTANT: config.reply_role, USER: config.other_role, TOOL: TOOL}
    if name in chat_roles:
        return chat_roles[name]
    role = usual_role(name)
    if role not in config.roles and role not in chat_roles:
        known = ", ".join(dict.fromkeys([*chat_roles, *config.roles]))
        raise InputError(f"Unknown role {name!r}. This model knows: {known}.")
    return role if role in config.roles else chat_roles[role]


def as_chat(turns: Sequence[Turn], config: DialogConfig) -> list[dict[str, str]]:
    """The reverse of `read_chat`. A role that the model never met counts as the other party."""
    names = {role: role for role in config.roles[2:]} | {config.reply_role: ASSISTANT}
    renamed = (Turn(names.get(t.role, USER), t.content, records=t.records) for t in turns)
    return [message for turn in renamed for message in turn.to_messages()]
