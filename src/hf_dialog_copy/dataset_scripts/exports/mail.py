"""E-mail: `.eml` files and mbox archives, threaded by their headers."""

import mailbox
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import parseaddr, parsedate_to_datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...dialogue import ASSISTANT, Person
from ...utils.errors import failure_named
from ..files import MAIL_SUFFIXES, DataFile
from .items import AUTOMATIC, UNSENT, Item, Message, first_reason

_IDS = re.compile(r"<[^<>\s]+>")
_is_a_machine = re.compile(r"(?:mailer-daemon|postmaster|(?:do-?)?no-?t?-?reply)@").match
_is_a_desk = re.compile(r"(?:customer[._-]?)?(?:support|help(?:desk)?|service|care)@").match
_is_away = re.compile(
    r"(?i)(?:automatic reply|auto-?reply|out of office|automatische antwort)\b"
).match


def recognises(file: DataFile) -> bool:
    return file.suffix in MAIL_SUFFIXES or (not file.suffix and file.head.startswith("From "))


def items(file: DataFile) -> Iterator[Item]:
    for number, data in enumerate(_mails_in(file), 1):
        with failure_named(f"read mail {number}"):
            yield _message(message_from_bytes(data, policy=policy.default), f"{file.name}:{number}")


def with_sides(messages: list[Message]) -> list[Message]:
    """The busiest address such as `support@` is the agent, and so are its colleagues.

    They are not where most questions come from its own domain, as a company's IT desk's do.
    """
    desks = Counter(m.author.email for m in messages if _is_a_desk(m.author.email))
    if not desks:
        return messages
    [(desk, _)] = desks.most_common(1)
    domain = desk[desk.index("@") :]
    askers = [m.author.email for m in messages if not m.parents and m.author.email != desk]
    if 2 * sum(asker.endswith(domain) for asker in askers) > len(askers):
        agents = {address for address in desks if address.endswith(domain)}
    else:
        agents = {m.author.email for m in messages if m.author.email.endswith(domain)}
    return [
        m._replace(author=m.author._replace(role=ASSISTANT))
        if m.author.email in agents and not m.author.role
        else m
        for m in messages
    ]


def _mails_in(file: DataFile) -> Iterator[bytes]:
    if file.suffix == ".eml":
        yield file.read_bytes()
        return
    with TemporaryDirectory() as folder:
        path = file.path
        if (
            not isinstance(path, Path) or path.suffix.lower() == ".gz"
        ):  # `mailbox` needs a plain file
            with (path := Path(folder, "mbox")).open("wb") as copy:
                copy.writelines(file.chunks())
        with closing(mailbox.mbox(path, create=False)) as box:
            for key in box.iterkeys():
                yield re.sub(rb"(?m)^>(>*From )", rb"\1", box.get_bytes(key))


def _message(mail: Any, place: str) -> Message:
    # Parsing every header, as the policy would, takes most of the time.
    headers = {name.lower(): str(value).strip() for name, value in mail.raw_items()}
    name, address = parseaddr(str(mail["from"] or ""))
    address, subject = address.lower(), str(mail["subject"] or "")
    labels = headers.get("x-gmail-labels", "").split(",")
    reasons = {
        AUTOMATIC: not headers.get("auto-submitted", "no").lower().startswith("no")
        or headers.keys() & {"x-autoreply", "x-autorespond"}
        or headers.get("precedence", "").lower() in ("auto_reply", "bulk", "junk")
        or _is_a_machine(address)
        or _is_away(subject),
        UNSENT: {"Draft", "Drafts", "Spam"}.intersection(labels),
    }
    time = ""
    with suppress(ValueError):
        time = parsedate_to_datetime(headers.get("date", "")).isoformat()
    earlier = _IDS.findall(headers.get("references", "") + headers.get("in-reply-to", ""))
    return Message(
        "",
        Person(ASSISTANT if "Sent" in labels else "", name, email=address),
        _body(mail),
        time,
        next(iter(_IDS.findall(headers.get("message-id", ""))), place),
        first_reason(reasons),
        tuple(reversed(earlier)),
        subject,
    )


def _body(mail: EmailMessage) -> str:
    if (part := mail.get_body(("plain", "html"))) is None:
        return ""
    data: Any = part.get_payload(decode=True)
    text = data.decode(errors="replace")
    with suppress(LookupError):  # mail programs make up names of encodings
        text = data.decode(part.get_content_charset() or "utf-8", errors="replace")
    if part.get_content_subtype() == "html":
        return f"<div>{text}</div>"
    return (
        re.sub(r"^(?!>|-- \r?$)(.* )\r?\n(?!>)", r"\1", text, flags=re.M)
        if part.get_param("format") == "flowed"
        else text
    )
