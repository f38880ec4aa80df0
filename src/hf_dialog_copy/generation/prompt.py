"""A prompt's ids, or a caller's messages, back to the turns of a conversation."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from unicodedata import normalize

from transformers import TokenizersBackend

from ..configuration import DialogConfig
from ..dialogue import ASSISTANT, MAX_MESSAGE_CHARACTERS, USER, Turn, join_runs
from ..errors import InputError
from ..messages import read_message, why_skipped
from ..roles import usual_role
from ..tokenization import END, END_ID, PAD, PAD_ID, SAYS, SAYS_ID, TURN, TURN_ID

Chat = Sequence[Mapping[str, Any]]

_MARKERS = {PAD_ID: PAD, TURN_ID: TURN, SAYS_ID: SAYS, END_ID: END}
_SYMBOLS = {PAD_ID: "_", TURN_ID: "<", SAYS_ID: ":", END_ID: ">"}
_RENDERED_CHAT = re.compile(r"(?:<x:x?>)*<x:x?>?")


class Prompt(NamedTuple):
    turns: list[Turn]
    begun: str = ""  # the start of the reply, where the last message is to be continued


def read_prompt(ids: list[int], tokenizer: TokenizersBackend, config: DialogConfig) -> Prompt:
    """Ids from the chat template are a conversation. Any others are one turn of the user's."""
    layout = ""  # a symbol for each marker, and an x for each stretch of text
    pieces: list[Any] = []
    for is_marker, group in groupby(ids, _MARKERS.__contains__):
        run = list(group)
        layout += "".join(_SYMBOLS[marker] for marker in run) if is_marker else "x"
        pieces += [_MARKERS[marker] for marker in run] if is_marker else [tokenizer.decode(run)]
    if not _RENDERED_CHAT.fullmatch(layout):
        return Prompt(read_chat([{"role": USER, "content": "".join(pieces)}], config))

    messages = [
        {"role": pieces[found.start() + 1], "content": pieces[found.start(1)] if found[1] else ""}
        for found in re.finditer("<x:(x)?", layout)
    ]
    is_open = not layout.endswith(">")
    if is_open and role_of(messages[-1]["role"], config) == config.reply_role:
        return Prompt(read_chat(messages[:-1], config), normalize("NFC", messages[-1]["content"]))
    return Prompt(read_chat(messages, config))


def read_chat(messages: Chat, config: DialogConfig) -> list[Turn]:
    """Messages as turns in the model's own roles, read as those of a file are."""
    return join_runs(spoken_in(messages, config).values()) or [Turn(config.other_role, "")]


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
