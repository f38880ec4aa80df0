"""A caller's messages as the turns of a conversation, and back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..configuration import DialogConfig
from ..dialogue import ASSISTANT, MAX_MESSAGE_CHARACTERS, USER, Turn, join_runs
from ..dialogue.roles import usual_role
from ..text.cleaning import content_text, normalised, read_message, why_skipped
from ..text.words import split_words
from ..utils.errors import InputError

MAX_TYPED_CHARACTERS = 20_000

Chat = Sequence[Mapping[str, Any]]


class Prompt(NamedTuple):
    turns: list[Turn]
    begun: str = ""  # the start of the reply, where the last message is to be continued
    ending: str = ""  # the rest of its last word, if that was left half typed

    @property
    def begun_words(self) -> list[str]:
        return split_words((self.begun + self.ending).rstrip(" "))


def read_chat(messages: Chat, config: DialogConfig) -> list[Turn]:
    """Messages as turns in the model's own roles, read as those of a file are."""
    return join_runs(spoken_in(messages, config).values()) or [Turn(config.other_role, "")]


def split_begun(messages: Chat, config: DialogConfig) -> tuple[Chat, str]:
    """A last message from the replying role is a reply that has been begun."""
    spoken = spoken_in(messages, config)
    last = max(spoken, default=None)
    if last is None or spoken[last].role != config.reply_role:
        return messages, ""
    return messages[:last], read_typed(content_text(messages[last]["content"]))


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
    chat_roles = {ASSISTANT: config.reply_role, USER: config.other_role}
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
    return [{"role": names.get(turn.role, USER), "content": turn.content} for turn in turns]
