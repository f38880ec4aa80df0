"""Telegram's and Messenger's JSON exports. A chat is named after the other party in it."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

from ...dialogue import ASSISTANT, USER, Person
from ...text.cleaning import mended
from .items import BOT, EVENT, UNSENT, Item, Message, Origin, Record, first_reason, list_at, text_at


def telegram(chat: Record, origin: Origin) -> Iterable[Item] | None:
    messages = list_at(chat, "messages")
    if not (messages and "type" in chat and messages[0].keys() >= {"type", "date"}):
        return None
    return _telegram_messages(chat, messages)


def _telegram_messages(chat: Record, messages: list[Record]) -> Iterator[Message]:
    its_id, kind = text_at(chat, "id") or text_at(chat, "name"), text_at(chat, "type").lower()
    others = {text_at(chat, "name"), f"user{its_id}"}
    authors = [(text_at(m, "from"), text_at(m, "from_id")) for m in messages]
    is_personal = kind == "personal_chat" and any(others.intersection(a) for a in authors)
    is_group = "group" in kind
    for message, (name, author_id) in zip(messages, authors, strict=True):
        side = USER if others & {name, author_id} else ASSISTANT
        reasons = {EVENT: text_at(message, "type").lower() != "message", BOT: kind == "bot_chat"}
        yield Message(
            "" if is_group else its_id,
            Person(side if is_personal else name, name, author_id),
            _joined(message.get("text")),
            id=f"{its_id}/{text_at(message, 'id')}" if "id" in message else "",
            dropped=first_reason(reasons),
            parents=(f"{its_id}/{text_at(message, 'reply_to_message_id')}",),
        )


def _joined(text: object) -> str:
    """Formatting cuts a text into pieces."""
    pieces = text if isinstance(text, list) else [text]
    return "".join(
        str(piece.get("text", "")) + f" ({piece.get('href')})" * ("href" in piece)
        if isinstance(piece, dict)
        else str(piece or "")
        for piece in pieces
    )


def messenger(chat: Record, origin: Origin) -> Iterable[Item] | None:
    messages = list_at(chat, "messages")
    if not (
        messages and "participants" in chat and messages[0].keys() & {"sender_name", "senderName"}
    ):
        return None
    return _messenger_messages(chat, messages, origin)


def _messenger_messages(chat: Record, messages: list[Record], origin: Origin) -> Iterator[Message]:
    title = mended(text_at(chat, "title") or text_at(chat, "threadName").rpartition("_")[0])
    path = PurePath(origin.name)  # a long chat is several files in one folder
    its_id = text_at(chat, "thread_path") or str(path.parent if "message_" in path.name else path)
    names = [mended(text_at(m, "sender_name") or text_at(m, "senderName")) for m in messages]
    is_personal = len(chat["participants"] or ()) == 2 and title in names
    for message, name in zip(messages, names, strict=True):
        reasons = {
            UNSENT: message.get("is_unsent") or message.get("isUnsent"),
            EVENT: "call_duration" in message or message.get("type") in ("Call", "Subscribe"),
        }
        yield Message(
            its_id,
            Person((USER if name == title else ASSISTANT) if is_personal else name, name),
            text_at(message, "content") or text_at(message, "text"),
            text_at(message, "timestamp_ms") or text_at(message, "timestamp"),
            dropped=first_reason(reasons),
        )
