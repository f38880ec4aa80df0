"""Conversations from files going into the store, each once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from ..dialogue import Dialogue, Turn, examples_of
from ..text import Blank
from .entries import KEPT_ORIGINS, Entry, Origin, SentReply, id_digest, keyed, short_digest
from .erasing import apply_erasures
from .ingest import IngestedDialogue
from .marks import Batch, Identity, Start
from .policy import with_terms
from .rules import Erasures
from .transaction import Transaction

ALREADY_THERE = "were in the bank already"
OMITTED = Blank.OMITTED.strip()


def with_id(db: Transaction, its_id: str) -> list[Entry]:
    """By its own id, or by the one that searches show."""
    return db.entries([f"id {short_digest(its_id)}"])


def earlier_copies(db: Transaction, batch: Batch) -> dict[int, list[Entry]]:
    """By their places, the stored conversations that the batch's are, or go on from."""
    copies = defaultdict(list)
    for entry in _candidates(db, batch):
        for place in batch.holding(Identity.of(entry)):
            copies[place].append(entry)
    return copies


def _candidates(db: Transaction, batch: Batch) -> list[Entry]:
    return db.entries(batch.labels()) if db.version else []


def admit(
    db: Transaction, new: Sequence[IngestedDialogue], origin: Origin, time: float = 0
) -> Counter[str]:
    """Store blanked conversations in place of any shorter copies, and count those copies."""
    role, notes, blanked = db.model.roles[0], Counter[str](), [d.entry.dialogue for d in new]
    batch = Batch([dialogue.original for dialogue in new], role, blanked)
    # They have passed the rules once, but blanking and training take time.
    erased, taken_back = Erasures().include(db).found_in(batch)
    entries = {n: d.entry._replace(origin=origin, added_at=time) for n, d in enumerate(new)}
    omitted: dict[int, set[int]] = defaultdict(set)
    for place, position in taken_back:
        omitted[place].add(position)

    outdated, longer = [], []
    for known in _candidates(db, batch):
        identity = Identity.of(known)
        # An export may have a subject or a bot's greeting that feedback never showed.
        places = [*batch.holding(identity), *batch.with_id(known.feedback_ids)]
        moved = {n: _moved(known, batch.starts[n], blanked[n]) for n in places if n in entries}
        if whole := [n for n, replies in moved.items() if replies is not None]:
            place = max(whole, key=lambda place: len(blanked[place].turns))
            replies = moved[place] or {}
            entries[place] = _inheriting(entries[place], known, list(replies.values()))
            turns = known.dialogue.turns  # an approved answer is no case in the export either
            omitted[place].update(r.position for at, r in replies.items() if not turns[at].weight)
            outdated.append(known)
            notes["replace a shorter copy of themselves"] += 1
            continue
        for place in _within(known, batch, blanked):
            if shorter := entries.pop(place, None):
                longer.append(known := known.marked(shorter.all_ids, shorter.customer))
                notes[ALREADY_THERE] += 1

    allowed = [omitting(e, omitted[n]) for n, e in entries.items() if n not in erased]
    db.put_entries([*longer, *allowed], replacing=outdated)
    apply_erasures(db)
    return notes


def omitting(entry: Entry, positions: Collection[int]) -> Entry:
    """Without the text of those turns, or any public detail that only they held."""
    if not positions:
        return entry
    turns = [
        Turn(turn.role, OMITTED, weight=0) if position in positions else turn
        for position, turn in enumerate(entry.dialogue.turns)
    ]
    return with_turns(entry, turns)


def with_turns(entry: Entry, turns: Sequence[Turn]) -> Entry:
    """With fewer or shorter turns, and so a new key."""
    changed = entry._replace(dialogue=Dialogue(entry.dialogue.id, turns))
    return keyed(with_terms([changed], entry.terms))[0]


def _moved(known: Entry, starts: dict[str, Start], copy: Dialogue) -> dict[int, SentReply] | None:
    """By its old position, each sent reply as it stands in a `copy`. None if that lacks one."""
    moved = {}
    for reply in known.replies:
        turn, start = known.dialogue.turns[reply.position], starts.get(reply.mark)
        holders = (n for n, t in enumerate(copy.turns) if n and holds(t, turn))
        if position := start.position if start else next(holders, 0):
            moved[reply.position] = reply._replace(position=position)
        elif turn.weight:
            return None
    return moved


def holds(turn: Turn, message: Turn) -> bool:
    words, among = (" ".join(text.split()) for text in (message.content, turn.content))
    return turn.role == message.role and words in among


def _inheriting(entry: Entry, earlier: Entry, replies: Sequence[SentReply]) -> Entry:
    """It outlasts retraining if the `earlier` did, and its sent replies can still be taken back."""
    return entry.marked(earlier.all_ids, earlier.customer)._replace(
        feedback_ids=tuple(sorted({*entry.feedback_ids, *earlier.feedback_ids})),
        origin=earlier.origin if earlier.origin in KEPT_ORIGINS else entry.origin,
        added_at=max(entry.added_at, earlier.added_at),
        replies=tuple({reply.key: reply for reply in (*entry.replies, *replies)}.values()),
    )


def _within(known: Entry, batch: Batch, blanked: Sequence[Dialogue]) -> list[int]:
    """The places of older copies, all of whose replies the `known` conversation has."""

    def is_within(place: int) -> bool:
        turns, stored = blanked[place].turns, known.dialogue.turns
        cases = {case.position for case in examples_of(blanked[place], batch.reply_role)}
        starts = (batch.starts[place].get(reply.mark) for reply in known.replies)
        held = {start.position for start in starts if start}
        if [turn[:2] for turn in turns] == [turn[:2] for turn in stored[: len(turns)]]:
            held.update(position for position in cases if stored[position].weight)
        return cases <= held

    identity = Identity.of(known)
    places = set(batch.with_id(known.ids) if known.is_named else ())
    places.update(*(batch.holding(identity.up_to(reply.mark)) for reply in known.replies))
    return sorted(filter(is_within, places))


def note_copies(db: Transaction, batch: Batch, are_added: bool = False) -> None:
    """Give the batch's ids and customers to its stored copies, so that those erase them too.

    Args:
        are_added: Whether the user has added them, so that they should outlast retraining.
    """
    marked: dict[str, Entry] = {}
    for place, copies in earlier_copies(db, batch).items():
        ids, customer = [id_digest(batch.dialogues[place].id)], batch.customer(place)
        for entry in copies:
            new = marked.get(entry.key, entry).marked(ids, customer)
            if are_added and new.origin not in KEPT_ORIGINS:
                new = new._replace(origin="added")
            if new != entry:
                marked[entry.key] = new
    db.put_entries(marked.values())
