"""A prompt's ids, or a caller's messages, back to the turns of a conversation."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from unicodedata import normalize

from transformers import TokenizersBackend

from ..configuration import DialogConfig
from ..dialogue import ASSISTANT, MAX_MESSAGE_CHARACTERS, USER, Turn
from ..errors import InputError
from ..roles import INSTRUCTION_ROLES, usual_role
from ..tokenization import END, END_ID, PAD, PAD_ID, SAYS, SAYS_ID, TURN, TURN_ID

Chat = Sequence[Mapping[str, str]]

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
    """Messages as turns in the model's own roles, without those that instruct a chatbot."""
    if any(len(message["content"]) > MAX_MESSAGE_CHARACTERS for message in messages):
        raise InputError(f"A message is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters.")
    turns = [
        Turn(role, normalize("NFC", "\n".join(messages[n]["content"].strip() for n in run)))
        for role, run in runs_in(messages, config)
    ]
    return turns or [Turn(config.other_role, "")]


def runs_in(messages: Chat, config: DialogConfig) -> list[tuple[str, list[int]]]:
    """Each turn's role, and the numbers of the messages that make it up."""
    spoken = [n for n, message in enumerate(messages) if message["role"] not in INSTRUCTION_ROLES]
    runs = groupby(spoken, lambda number: role_of(messages[number]["role"], config))
    return [(role, list(run)) for role, run in runs]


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
