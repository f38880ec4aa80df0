"""Messages to turns. Files and live chats are both read through here, so they read alike."""

import json
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

import regex
from ftfy import fix_encoding
from ftfy.fixes import unescape_html

from ..dialogue import MAX_MESSAGE_CHARACTERS, TOOL, Turn
from ..dialogue.roles import INSTRUCTION_ROLES, usual_role
from ..utils.errors import located
from .mail import new_text
from .markup import html_text, is_html
from .words import GLUE

_REACH = 2000  # characters
PART_TYPES = ["text", "input_text", "image", "image_url"]  # of a message's content


def plain_text(text: str) -> str:
    """Text as it is read, from a file or a live chat: in NFC, with plain line breaks, stripped.

    >>> plain_text(" Zoe\\u0301\\r\\n") == "Zoé"
    True
    """
    return normalised(text).strip()


def clean_text(text: str) -> str:
    """What its writer meant to say, without what a mail program or a wrong encoding added.

    >>> clean_text("<p>The cafÃ© is <b>open</b> &amp; warm.</p>")
    'The café is open & warm.'
    """
    if len(text) > MAX_MESSAGE_CHARACTERS and "<" not in text:  # it is about to be refused
        return text
    text = plain_text(mended(text))
    if is_html(text):
        text = html_text(text)
    elif "&" in text and "`" not in text:
        text = unescape_html(text)
    return new_text(plain_text(text))


def mended(text: str) -> str:
    """With any garbled accents put right."""
    return text if text.isascii() else fix_encoding(text)


def normalised(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    if text.isascii():
        return text
    # JSON can hold half of a surrogate pair, which nothing can save.
    return normalize("NFC", text.encode(errors="replace").decode().replace(GLUE, ""))


def typed_offsets(text: str) -> Sequence[int]:
    """For each character of `clean_text(text)`, and for its end, the offset in `text`.

    >>> list(typed_offsets(" e\\u0301\\r\\nb"))
    [1, 3, 5, 6]
    """
    plain, offsets = normalised(text), range(len(text) + 1)
    if (clean := clean_text(text)) != plain.strip():
        return _found_offsets(clean, text)
    start = len(plain) - len(plain.lstrip())
    if plain == text:
        return offsets[start:]
    # A character with its accents is normalised as one, and so is a CR LF.
    clusters = regex.finditer(r"\X", text)
    moved = [c.start() + n for c in clusters for n in range(len(normalised(c[0])))]
    return [*moved, *[len(text)] * (1 + max(0, len(plain) - len(moved)))][start:]


def _found_offsets(clean: str, text: str) -> list[int]:
    """Each word is looked for after the one before, and outside any tags."""
    hidden = regex.sub(r"<[^<>]*+>", lambda tag: "\0" * len(tag[0]), text)
    offsets, at = list[int](), 0
    for word in regex.findall(r"(?s)\w+|.", clean):
        found = hidden.find(word, at, at + _REACH) if word.strip() else -1
        offsets += [at] * len(word) if found < 0 else range(found, at := found + len(word))
    return [*offsets, at]


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value)


def content_text(content: Any) -> str:
    """The text of a message's content, which may be null or a list of parts.

    >>> content_text([{"type": "text", "text": "Look"}, {"type": "image_url"}, "at this"])
    'Look\\nat this'
    """
    if isinstance(content, Mapping):
        return content_text(content.get("text", content.get("parts")))
    if isinstance(content, list):
        return "\n".join(filter(None, map(content_text, content)))
    return cell_text(content)


def json_text(record: Any) -> str:
    with located("a record"):
        return json.dumps(record, ensure_ascii=False, default=str, skipkeys=True)


def message_text(role: str, content: Any) -> str:
    """A record that comes as an object is kept whole, as JSON."""
    is_parts = isinstance(content, list) and all(
        isinstance(item, Mapping) and item.get("type") in PART_TYPES for item in content
    )
    if role == TOOL and isinstance(content, Mapping | list) and not is_parts:
        return json_text(content)
    return content_text(content)


def read_message(speaker: str, content: Any, act: str | None = None) -> Turn:
    role = usual_role(speaker)
    text = message_text(role, content)
    return Turn(role, plain_text(text) if role == TOOL else clean_text(text), act)


def why_skipped(message: Turn) -> str | None:
    """Why it is no part of the conversation, if so. A bare tool call has no text."""
    if not message.content or not message.role:
        return f"no {'speaker' if message.content else 'text'}"
    return f"from the role {message.role!r}" if message.role in INSTRUCTION_ROLES else None
