"""Messages to turns. Files and live chats are both read through here, so they read alike."""

from collections.abc import Mapping
from typing import Any

from .dialogue import Turn
from .roles import INSTRUCTION_ROLES, usual_role
from .words import plain_text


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


def read_message(speaker: str, content: Any, act: str | None = None) -> Turn:
    return Turn(usual_role(speaker), plain_text(content_text(content)), act)


def why_skipped(message: Turn) -> str | None:
    """Why it is no part of the conversation, if so. A bare tool call has no text."""
    if not message.content or not message.role:
        return f"no {'speaker' if message.content else 'text'}"
    return f"from the role {message.role!r}" if message.role in INSTRUCTION_ROLES else None
