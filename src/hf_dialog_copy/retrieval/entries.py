"""A bank's entry as a line of JSON, and back."""

from typing import Any

from ..dialogue import TOOL, Dialogue, Turn
from .bank import Entry


def record_of(entry: Entry) -> dict[str, Any]:
    dialogue, mark, edition, customer = entry
    record = {**dialogue.to_dict(), "fingerprint": mark, "edition": edition}
    return record | ({"customer": customer} if customer else {})


def entry_of(record: dict[str, Any]) -> Entry:
    dialogue = Dialogue(record["id"], _turns(record["messages"]))
    customer = tuple(record.get("customer", ()))
    return Entry(dialogue, record["fingerprint"], record.get("edition", 0), customer)


def _turns(messages: list[dict[str, Any]]) -> list[Turn]:
    """Not `join_runs`: other speakers may have been given one role, and their turns stay apart."""
    turns: list[Turn] = []
    for message in messages:
        if message["role"] == TOOL:
            turns[-1] = turns[-1]._replace(records=(*turns[-1].records, message["content"]))
        else:
            turns.append(Turn(**message))
    return turns
