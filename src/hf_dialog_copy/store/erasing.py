"""Deletes conversations, and writes the rules that keep them out of later data."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from .customers import customer_digest
from .entries import NUMBERED, Entry, short_digest
from .marks import Identity
from .rules import lift_rules, put_rules, rules_of
from .transaction import Transaction


def erase(db: Transaction, entries: Sequence[Entry], customer: str = "") -> list[Entry]:
    """Returns all that went. `customer` is the digest of whoever they are erased for."""
    ids = {its_id for entry in entries for its_id in entry.ids}
    given = {its_id for entry in entries for its_id in entry.feedback_ids}
    namesakes = db.entries(f"id {its_id}" for its_id in ids if not its_id.startswith(NUMBERED))
    parts = (e for e in namesakes if ids.intersection(e.feedback_ids) or given.intersection(e.ids))
    gone = list({entry.key: entry for entry in (*entries, *parts)}.values())
    db.put_entries((), replacing=gone)
    identities = (rule_for(db, Identity.of(entry)) for entry in gone)
    put_rules(db, "conversation", ({"identity": known, "for": customer} for known in identities))
    return gone


def rule_for(db: Transaction, gone: Identity) -> Identity:
    """If another stored conversation has the same text, that text names neither."""
    return gone._replace(by_text=gone.by_text and not db.has_label(f"mark {gone.mark}"))


def erase_customer(db: Transaction, key: str) -> list[Entry]:
    digests = (customer_digest(key, salt) for salt in ("", *db.labels_of_kind("salt")))
    entries = db.entries(f"customer {digest}" for digest in digests)
    put_rules(db, "customer", [customer_digest(key)])
    return erase(db, entries, customer_digest(key))


def apply_erasures(db: Transaction) -> None:
    """To stored conversations that came from elsewhere, and so have not passed the rules."""
    customers = set(rules_of(db, "customer"))
    for entry in db.entries(f"customer {digest}" for digest in customers):
        erase(db, [entry], min(customers.intersection(entry.customer)))
    by_id = defaultdict(list)
    for known in (Identity(*rule["identity"]) for rule in rules_of(db, "conversation")):
        for its_id in known.ids:
            by_id[its_id].append(known)
    namesakes = db.entries(f"id {its_id}" for its_id in by_id)
    copies = [e for e in namesakes if any(_is_copy(e, k) for i in e.all_ids for k in by_id[i])]
    db.put_entries((), replacing=copies)


def _is_copy(entry: Entry, known: Identity) -> bool:
    """Of one that shares an id with it."""
    return (
        (len(entry.dialogue.turns), entry.fingerprint) == (known.turns, known.fingerprint)
        or any(reply.mark == known.mark for reply in entry.replies)
        or not entry.all_ids.isdisjoint(known.feedback_ids)
        or not set(entry.feedback_ids).isdisjoint(known.ids)
    )


def erasures_of(db: Transaction, ids: Iterable[str]) -> list[dict[str, Any]]:
    wanted, rules = set(map(short_digest, ids)), rules_of(db, "conversation")
    return [rule for rule in rules if wanted.intersection(Identity(*rule["identity"]).ids)]


def allow(db: Transaction, ids: Iterable[str], customer: str = "") -> int:
    """Lift erasures, so that later data may bring them back. Returns how many there were."""
    digests = [customer_digest(customer)] if customer else []
    theirs = [rule for rule in rules_of(db, "conversation") if rule["for"] in digests]
    lifted = lift_rules(db, "conversation", [*erasures_of(db, ids), *theirs])
    return lifted + lift_rules(db, "customer", digests)
