"""Reads a tokenizer's ids back as a conversation, for `generate`, `forward` and the pipeline."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple
from unicodedata import normalize

from transformers import TokenizersBackend

from ..configuration import DialogConfig
from ..dialogue import ASSISTANT, USER
from ..dialogue.roles import usual_role
from ..text.tokenizer import END, END_ID, PAD, PAD_ID, SAYS, SAYS_ID, TURN, TURN_ID
from .chats import Prompt, read_chat, role_of

_MARKERS = {PAD_ID: PAD, TURN_ID: TURN, SAYS_ID: SAYS, END_ID: END}
_SYMBOLS = {PAD_ID: "_", TURN_ID: "<", SAYS_ID: ":", END_ID: ">"}
_RENDERED_CHAT = re.compile(r"(?:<x:x?>)*<x:x?>?")


class ReplySpan(NamedTuple):
    """The ids from `start` to `end` are a reply to `prompt`."""

    prompt: Prompt
    start: int
    end: int


def _parsed(ids: list[int], tokenizer: TokenizersBackend) -> tuple[str, list[Any]]:
    """A symbol for each marker and an x for each stretch of text, and those pieces themselves."""
    layout = ""
    pieces: list[Any] = []
    for is_marker, group in groupby(ids, _MARKERS.__contains__):
        run = list(group)
        layout += "".join(_SYMBOLS[marker] for marker in run) if is_marker else "x"
        pieces += [_MARKERS[marker] for marker in run] if is_marker else [tokenizer.decode(run)]
    return layout, pieces


def read_prompt(ids: list[int], tokenizer: TokenizersBackend, config: DialogConfig) -> Prompt:
    """Ids from the chat template are a conversation. Any others are one turn of the user's."""
    layout, pieces = _parsed(ids, tokenizer)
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


def replies_in(
    ids: list[int], tokenizer: TokenizersBackend, config: DialogConfig
) -> Iterator[ReplySpan]:
    """Those of a chat. Plain text is read as a reply to nothing, and then as a turn to answer."""
    if not _RENDERED_CHAT.fullmatch(_parsed(ids, tokenizer)[0]):
        yield ReplySpan(Prompt(read_chat([], config)), 0, len(ids))
        yield ReplySpan(read_prompt(ids, tokenizer, config), len(ids), len(ids))
        return
    turns = [place for place, token in enumerate(ids) if token == TURN_ID]
    for first, end in zip(turns, [*turns[1:], len(ids)], strict=True):
        says = ids.index(SAYS_ID, first)
        if usual_role(str(tokenizer.decode(ids[first + 1 : says]))) in (
            ASSISTANT,
            config.reply_role,
        ):
            yield ReplySpan(read_prompt(ids[: says + 1], tokenizer, config), says + 1, end)
