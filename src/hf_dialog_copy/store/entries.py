"""A stored conversation, with where it came from and what recognises it."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from ..dialogue import TOOL, UNNAMED, Dialogue, Turn, examples_of
from ..dialogue.turns import DETAILS, with_details

Origin = Literal["export", "added", "sent"]  # retraining replaces the first
KEPT_ORIGINS = ("added", "sent")
NUMBERED = "#"


class SentReply(NamedTuple):
    key: str  # of its event
    position: int  # among the turns
    mark: str  # of the conversation up to and including it
    time: float


class Entry(NamedTuple):
    """
    Args:
        dialogue: As it is stored.
        mark: Recognises its text in later data. See `marks.py`.
        ids: Each id that it has gone by, as `id_digest` gives it.
        is_named: Whether a file gave it one of those.
        customer: As `customer_digests` gives them.
        hints: As `customer_hints` gives them.
        feedback_ids: The `ids` that feedback gave it. Whatever else has one is part of it.
        added_at: When it came, or 0 if it was in the first training's data.
        replies: Those of its turns that came as feedback.
        terms: The company's own details that it holds, each with its kind.
        possible_terms: Digests of the specifics that it keeps, though they are no terms as yet.
        key: Names its row. It is a digest of the text, so a changed conversation is a new row.
    """

    dialogue: Dialogue
    fingerprint: int
    mark: str = ""
    ids: tuple[str, ...] = ()
    is_named: bool = True
    customer: tuple[str, ...] = ()
    feedback_ids: tuple[str, ...] = ()
    origin: Origin = "export"
    added_at: float = 0
    replies: tuple[SentReply, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()
    hints: tuple[str, ...] = ()
    possible_terms: tuple[str, ...] = ()
    key: str = ""

    @property
    def all_ids(self) -> set[str]:
        """With a digest of the id that searches show."""
        return {*self.ids, short_digest(self.dialogue.id)}

    def marked(self, ids: Iterable[str], customer: Iterable[str]) -> "Entry":
        """With a copy's ids and customers too, so that whatever erases that erases this."""
        every_id, digests = {*self.ids, *ids}, {*self.customer, *customer}
        return self._replace(ids=tuple(sorted(every_id)), customer=tuple(sorted(digests)))

    def labels(self) -> set[str]:
        """What the store finds it by. All are digests, so its index holds no text."""
        marks = filter(None, (self.mark, *(reply.mark for reply in self.replies)))
        salts = filter(None, (digest.partition(":")[0] for digest in self.customer))
        return {
            *(f"id {its_id}" for its_id in self.all_ids),
            *(f"mark {mark}" for mark in marks),
            *(f"customer {digest}" for digest in self.customer),
            *(f"salt {salt}" for salt in salts),
            *(f"reply {reply.key}" for reply in self.replies),
            *map(term_label, self.terms),
        }

    def count_cases(self, reply_role: str) -> int:
        return sum(1 for _ in examples_of(self.dialogue, reply_role))

    def to_dict(self) -> dict[str, Any]:
        defaults = self._field_defaults | {"dialogue": self.dialogue, "key": self.key}
        own = {name: value for name, value in self._asdict().items() if value != defaults.get(name)}
        return self.dialogue.to_dict() | own

    @classmethod
    def from_dict(cls, key: str, record: dict[str, Any]) -> "Entry":
        return cls(
            dialogue_of(record),
            record["fingerprint"],
            record.get("mark", ""),
            tuple(record.get("ids", ())),
            record.get("is_named", True),
            tuple(record.get("customer", ())),
            tuple(record.get("feedback_ids", ())),
            record.get("origin", "export"),
            record.get("added_at", 0),
            tuple(SentReply(*reply) for reply in record.get("replies", ())),
            tuple(map(tuple, record.get("terms", ()))),
            tuple(record.get("hints", ())),
            tuple(record.get("possible_terms", ())),
            key,
        )


def dialogue_of(record: dict[str, Any]) -> Dialogue:
    """Not by `join_runs`: other speakers may now have one role, and their turns stay apart."""
    turns: list[Turn] = []
    for message in with_details(record["messages"], record.get(DETAILS)):
        if message["role"] == TOOL:
            turns[-1] = turns[-1]._replace(records=(*turns[-1].records, message["content"]))
        else:
            time = datetime.fromisoformat(message["time"]).timestamp() if "time" in message else 0
            read = {"lines": tuple(message.get("lines", ())), "time": int(time)}
            turns.append(Turn(**message | read))
    return Dialogue(record["id"], turns)


def keyed(entries: Iterable[Entry]) -> list[Entry]:
    """Each with the key of its text. Copies get a number too, since each is a row of its own."""
    seen: Counter[str] = Counter()
    found = []
    for entry in entries:
        turns = [turn.identity for turn in entry.dialogue.turns]
        key = short_digest(json.dumps([entry.dialogue.id, entry.fingerprint, turns]))
        found.append(entry._replace(key=f"{key}-{seen[key]}" if seen[key] else key))
        seen[key] += 1
    return found


def fingerprint(dialogue: Dialogue) -> int:
    """Recognises a dialogue as it was before blanking.

    It has only 16 bits, so that it says little about what was blanked. A false match merely
    withholds one unrelated dialogue from one search.
    """
    return zlib.crc32("\n".join(turn.content for turn in dialogue.turns).encode()) & 0xFFFF


def short_digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def id_digest(dialogue_id: str) -> str:
    """One that is just a conversation's number in its file is marked, since it names no one."""
    return NUMBERED * dialogue_id.startswith(UNNAMED) + short_digest(dialogue_id)


def stored_id(dialogue_id: str, privacy: bool) -> str:
    """An export's ids can be e-mail addresses or order numbers, so privacy keeps a digest."""
    return short_digest(dialogue_id) if privacy else dialogue_id


def term_label(term: tuple[str, str]) -> str:
    return f"term {short_digest(' '.join(term))}"
