"""Conversations going into the store, each once, and leaving it for good."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ..dialogue import Dialogue, Turn, examples_of
from .customers import customer_digest, customer_keys
from .entries import (
    KEPT_ORIGINS,
    NUMBERED,
    Entry,
    Origin,
    SentReply,
    id_digest,
    keyed,
    short_digest,
)
from .ingest import IngestedDialogue
from .marks import Batch, Identity, Start
from .rules import erased_in, erasure_of, lift_rules, put_rules, rules_of
from .transaction import Transaction

ALREADY_THERE = "were in the bank already"


def earlier_copies(db: Transaction, batch: Batch) -> dict[int, list[Entry]]:
    """By their places, the stored conversations that the batch's are, or go on from."""
    copies = defaultdict(list)
    for entry in _candidates(db, batch):
        for place in batch.holding(Identity.of(entry)):
            copies[place].append(entry)
    return copies


def _candidates(db: Transaction, batch: Batch) -> list[Entry]:
    return [e for e in db.entries(batch.labels()) if e.origin != "held out"] if db.cases else []


def admit(
    db: Transaction, new: Sequence[IngestedDialogue], origin: Origin, time: float = 0
) -> Counter[str]:
    """Store blanked conversations in place of any shorter copies, and count those copies."""
    role, notes = db.model.roles[0], Counter[str]()
    batch = Batch([dialogue.original for dialogue in new], role)
    erased = erased_in(batch, rules_of(db, "conversation"))  # while they were being blanked
    entries = {n: d.entry._replace(origin=origin, added_at=time) for n, d in enumerate(new)}
    outdated, longer = [], []
    for known in _candidates(db, batch):
        if places := batch.holding(Identity.of(known)) or _holding_replies(known, batch, new):
            place = max(places, key=lambda place: len(new[place].original.turns))
            if place in entries:
                entries[place] = _inheriting(entries[place], known, batch.starts[place])
                outdated.append(known)
                notes["replace a shorter copy of themselves"] += 1
        else:
            for place in _within(known, batch, new):
                if shorter := entries.pop(place, None):
                    longer.append(known := _marked_as(known, shorter.all_ids, shorter.customer))
                    notes[ALREADY_THERE] += 1
    allowed = [entry for place, entry in entries.items() if place not in erased]
    db.put_entries([*longer, *allowed], replacing=outdated)
    apply_erasures(db)
    return notes


def note_held_out(db: Transaction, held_out: Sequence[IngestedDialogue]) -> None:
    """They are stored without text, so that they can be erased before a later run learns them."""
    note_copies(db, Batch([dialogue.original for dialogue in held_out], db.model.roles[0]))

    def without_text(entry: Entry) -> Entry:
        turns = [Turn(turn.role, "", weight=0) for turn in entry.dialogue.turns]
        return entry._replace(dialogue=Dialogue(entry.dialogue.id, turns), terms=())

    db.put_entries(keyed(without_text(d.entry)._replace(origin="held out") for d in held_out))


def note_copies(db: Transaction, batch: Batch) -> None:
    """Give the batch's ids and customers to its stored copies, so that those erase them too."""
    marked: dict[str, Entry] = {}
    for place, copies in earlier_copies(db, batch).items():
        dialogue = batch.dialogues[place]
        for entry in copies:
            customer = map(customer_digest, customer_keys(dialogue, batch.reply_role))
            new = _marked_as(marked.get(entry.key, entry), [id_digest(dialogue.id)], customer)
            if new != entry:
                marked[entry.key] = new
    db.put_entries(marked.values())


def _marked_as(entry: Entry, ids: Iterable[str], customer: Iterable[str]) -> Entry:
    every_id, digests = {*entry.ids, *ids}, {*entry.customer, *customer}
    return entry._replace(ids=tuple(sorted(every_id)), customer=tuple(sorted(digests)))


def _inheriting(entry: Entry, earlier: Entry, starts: dict[str, Start]) -> Entry:
    """It outlasts retraining if the `earlier` did, and its sent replies can still be taken back."""

    def moved(reply: SentReply) -> SentReply:
        text = earlier.dialogue.turns[reply.position].content
        start = starts.get(reply.mark)
        return reply._replace(position=start.position if start else _position_of(text, entry))

    return _marked_as(entry, earlier.all_ids, earlier.customer)._replace(
        origin=earlier.origin if earlier.origin in KEPT_ORIGINS else entry.origin,
        added_at=max(entry.added_at, earlier.added_at),
        replies=(*entry.replies, *(r for r in map(moved, earlier.replies) if r.position > 0)),
    )


def _position_of(text: str, entry: Entry) -> int:
    """That of the first turn after the opening one that holds the text, or else 0."""
    turns, words = entry.dialogue.turns, " ".join(text.split())
    return next((n for n in range(1, len(turns)) if words in " ".join(turns[n].content.split())), 0)


def _holding_replies(known: Entry, batch: Batch, new: Sequence[IngestedDialogue]) -> list[int]:
    """An export may have a subject or a bot's greeting that the sender of feedback never showed."""
    replies = [case.reply.content for case in examples_of(known.dialogue, batch.reply_role)]
    return [
        place
        for place in batch.with_id(known.given_ids)
        if all(_position_of(reply, new[place].entry) for reply in replies)
    ]


def _within(known: Entry, batch: Batch, new: Sequence[IngestedDialogue]) -> list[int]:
    """The places of older copies, all of whose replies the `known` conversation has."""

    def is_within(place: int) -> bool:
        turns = new[place].entry.dialogue.turns
        if [t[:2] for t in turns] == [t[:2] for t in known.dialogue.turns[: len(turns)]]:
            return all(
                a.weight <= b.weight for a, b in zip(turns, known.dialogue.turns, strict=False)
            )
        starts = (batch.starts[place].get(reply.mark) for reply in known.replies)
        cases = examples_of(new[place].original, batch.reply_role)
        return {case.position for case in cases} <= {start.position for start in starts if start}

    identity = Identity.of(known)
    by_text = (batch.holding(identity._replace(mark=reply.mark)) for reply in known.replies)
    places = {
        *(batch.with_id(identity.ids) if known.is_named else ()),
        *(p for b in by_text for p in b),
    }
    return sorted(filter(is_within, places))


def with_id(db: Transaction, its_id: str) -> list[Entry]:
    """By its own id, or by the one that searches show."""
    return db.entries([f"id {short_digest(its_id)}"])


def erase(db: Transaction, entries: Sequence[Entry], customer: str = "") -> list[Entry]:
    """Delete conversations, and keep them out of later data. Returns all that went."""
    ids = {its_id for entry in entries for its_id in entry.ids}
    given = {its_id for entry in entries for its_id in entry.given_ids}
    namesakes = db.entries(f"id {its_id}" for its_id in ids if not its_id.startswith(NUMBERED))
    parts = (e for e in namesakes if ids & e.given_ids or given.intersection(e.ids))
    gone = list({entry.key: entry for entry in (*entries, *parts)}.values())
    put_rules(db, "conversation", (erasure_of(entry, customer) for entry in gone))
    db.put_entries((), replacing=gone)
    return gone


def erase_customer(db: Transaction, key: str) -> list[Entry]:
    digests = (customer_digest(key, salt) for salt in ("", *db.labels_of_kind("salt")))
    entries = db.entries(f"customer {digest}" for digest in digests)
    put_rules(db, "customer", [customer_digest(key)])
    return erase(db, entries, customer_digest(key))


def apply_erasures(db: Transaction) -> None:
    """To conversations that were blanked, or stored elsewhere, before those were made."""
    customers = set(rules_of(db, "customer"))
    for entry in db.entries(f"customer {digest}" for digest in customers):
        erase(db, [entry], min(customers.intersection(entry.customer)))
    erased = [Identity(*rule["identity"]) for rule in rules_of(db, "conversation")]
    same = {(its_id, known.turns, known.fingerprint) for known in erased for its_id in known.ids}
    copies = [
        entry
        for entry in db.entries(f"id {its_id}" for its_id, *_ in same)
        if any((i, len(entry.dialogue.turns), entry.fingerprint) in same for i in entry.all_ids)
    ]
    db.put_entries((), replacing=copies)


def erasures_of(db: Transaction, ids: Iterable[str]) -> list[dict]:
    wanted = set(map(short_digest, ids))
    return [
        r for r in rules_of(db, "conversation") if wanted.intersection(Identity(*r["identity"]).ids)
    ]


def allow(db: Transaction, ids: Iterable[str], customer: str = "") -> int:
    """Lift erasures, so that later data may bring them back. Returns how many there were."""
    digests = [customer_digest(customer)] if customer else []
    theirs = [rule for rule in rules_of(db, "conversation") if rule["for"] in digests]
    lifted = lift_rules(db, "conversation", [*erasures_of(db, ids), *theirs])
    return lifted + lift_rules(db, "customer", digests)
