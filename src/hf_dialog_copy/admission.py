"""How dialogues enter a case bank: in the model's roles, blanked, and in place of older copies."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .configuration import DialogConfig
from .dialogue import Dialogue
from .privacy import Span, blanked
from .retrieval import CaseBank, Entry, fingerprint, stored_id


class Admitted(NamedTuple):
    original: Dialogue
    entry: Entry
    private: Sequence[Sequence[Span]]  # in each turn of the original


def in_model_roles(dialogue: Dialogue, reply_role: str, config: DialogConfig) -> Dialogue:
    """`reply_role` becomes the model's, and a speaker that it does not know the other party."""
    names = {role: role for role in config.roles[1:]} | {reply_role: config.reply_role}
    other_role = config.other_role
    roles = (names.get(turn.role, other_role) for turn in dialogue.turns)
    turns = [
        t if t.role == r else t._replace(role=r) for t, r in zip(dialogue.turns, roles, strict=True)
    ]
    return Dialogue(dialogue.id, turns)


def admit(dialogue: Dialogue, private: Sequence[Sequence[Span]], config: DialogConfig) -> Admitted:
    stored = blanked(Dialogue(stored_id(dialogue.id, config), dialogue.turns), private)
    return Admitted(dialogue, Entry(stored, fingerprint(dialogue)), private)


def earlier_copies(bank: CaseBank, dialogues: Sequence[Dialogue]) -> list[set[int]]:
    """For each dialogue, the places of the entries with its id that are it, or its start.

    An id alone would not do: files that have none all number their dialogues from 1.
    """
    by_id = defaultdict(list)
    for place, entry in enumerate(bank.entries):
        by_id[entry.dialogue.id].append((place, entry))

    def is_start(entry: Entry, dialogue: Dialogue) -> bool:
        stored = entry.dialogue.turns
        start = Dialogue("", dialogue.turns[: len(stored)])
        same_speakers = [turn.role for turn in stored] == [turn.role for turn in start.turns]
        return same_speakers and entry.fingerprint == fingerprint(start)

    return [
        {place for place, entry in by_id[stored_id(d.id, bank.config)] if is_start(entry, d)}
        for d in dialogues
    ]
