"""Puts a sent reply in the bank, and its outcome in the folder's log. The log holds no text."""

import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..assistant.outcomes import Outcome, outcome_of
from ..dialogue import Dialogue, Person, Turn
from ..inputs import Chat, read_chat, with_facts
from ..modeling import DialogModel
from ..retrieval.ingest import ingest
from ..retrieval.pending import add_pending
from ..retrieval.storage import BANK_FOLDER
from ..text.cleaning import clean_text
from ..utils.durable import append_durably
from ..utils.errors import InputError

LOG = "feedback.jsonl"


def record_feedback(
    model: DialogModel,
    folder: Path,
    chat: Chat,
    offered: Sequence[str],
    sent: str,
    *,
    was_reliable: bool = False,
    facts: Mapping[str, Any] | None = None,
    customer: str = "",
    completed: int = 0,
    its_id: str = "",
) -> Outcome:
    """Both are on disk when this returns, and every model that follows `folder` has the case.

    Args:
        chat: The messages before the reply.
        was_reliable: Whether any suggestion that was `offered` was.
        customer: Their address or id, by which `remove_customer` can erase this case.
        completed: How many of the reply's characters came from completions.
        its_id: Makes it safe to send again: a second one with this id changes nothing.
    """
    config, bank = model.config, model.case_bank
    turns = with_facts(read_chat(chat, config), facts)[-config.max_turns :]
    if not (reply := clean_text(sent)):
        raise InputError("The sent reply is empty.")
    outcome = outcome_of(offered, sent)
    saved = min(outcome.characters, outcome.saved + completed)

    # Each earlier reply is feedback of its own, and must not be counted again.
    context = [t._replace(weight=0) if t.role == config.reply_role else t for t in turns]
    dialogue = Dialogue(
        f"feedback-{its_id or secrets.token_hex(8)}",
        [*context, Turn(config.reply_role, reply)],
        (Person(config.other_role, id=customer),) if customer else (),
    )
    ingested = ingest([dialogue], config.reply_role, config, bank=bank)
    [entry] = ingested.entries
    add_pending(folder / BANK_FOLDER, entry, bank.policy, ingested.policy)
    event = {
        "case": entry.dialogue.id,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "outcome": outcome.name,
        "characters": outcome.characters,
        "saved": saved,
        "was_reliable": was_reliable,
    }
    # The line break comes first, so that a line that a crash cut short spoils no other.
    append_durably(folder / LOG, f"\n{json.dumps(event)}".encode())
    return outcome._replace(saved=saved)
