"""Replies that agents sent: each joins its conversation, and can be taken back."""

from collections.abc import Sequence
from typing import NamedTuple

from ..dialogue import Dialogue, Turn, examples_of
from ..text import Blank
from .conversations import erase, with_id
from .entries import Entry, SentReply, keyed
from .marks import Batch, Identity, mark_of, starts_of
from .policy import read_policy, with_terms
from .rules import erased_in, held_rules, lift_rules, put_rules, rules_of
from .transaction import Transaction

OMITTED = Blank.OMITTED.strip()
_ALIKE = 100  # the latest conversations that begin with one greeting, of which this may be one


class Sent(NamedTuple):
    """
    Args:
        key: Of its event.
        whole: The conversation up to and including the reply, as it was written.
        is_named: Whether the caller gave that its id.
        latest: Its last turns, as they are stored.
        is_case: False if the reply is an approved answer.
    """

    key: str
    time: float
    whole: Dialogue
    is_named: bool
    latest: Entry
    is_case: bool


def add_reply(db: Transaction, sent: Sent) -> None:
    """Unless the conversation, or its customer, has been erased."""
    latest = sent.latest
    earlier, position = _continued(db, sent)
    if erased := held_rules(db, "customer", latest.customer):
        if earlier:  # the customer has only now said who they are
            db.is_correction = True
            erase(db, [earlier], min(erased))
        return
    if not earlier and _goes_on_from_erased(db, sent):
        return
    if earlier:
        customer = tuple(sorted({*earlier.customer, *latest.customer}))
        latest = latest._replace(customer=customer)
    if not sent.is_case:
        if earlier and earlier.customer != latest.customer:
            db.put_entries([earlier._replace(customer=latest.customer)])
        return

    known = earlier or latest._replace(dialogue=latest.dialogue._replace(turns=[]), terms=())
    # The reply itself is always new, even where it repeats the last one.
    count = max(1, len(sent.whole.turns) - 1 - position)
    turns = [*known.dialogue.turns, *latest.dialogue.turns[-count:]]
    reply = SentReply(sent.key, len(turns) - 1, mark_of(sent.whole.turns), sent.time)
    entry = known._replace(
        dialogue=known.dialogue._replace(turns=turns),
        fingerprint=latest.fingerprint,
        mark=reply.mark,
        is_named=False,  # an export may know it by another id
        customer=latest.customer,
        origin="sent",
        added_at=sent.time,
        replies=(*known.replies, reply),
        terms=tuple(sorted({*known.terms, *latest.terms})),
    )
    db.put_entries(keyed([entry]), replacing=[earlier] if earlier else [])
    lift_rules(db, "reply", [_taken_back(reply)])  # it was right after all


def _continued(db: Transaction, sent: Sent) -> tuple[Entry | None, int]:
    """The stored conversation that this goes on from, and the last turn that it has already."""
    turns, role = sent.whole.turns[:-1], db.model.roles[0]
    named = [e for e in with_id(db, sent.whole.id) if e.replies] if sent.is_named else []
    for mark, start in reversed(starts_of(turns, role).items()):
        if turns[start.position].role != role:
            continue
        found = named if sent.is_named else db.latest_entries(f"mark {mark}", _ALIKE)
        options = [
            ((entry.replies[-1].mark == mark, _shares_customer(entry, sent.latest), n), entry)
            for n, entry in enumerate(found)
            if any(reply.mark == mark for reply in entry.replies)
            and (sent.is_named or _may_be(entry, sent.latest))
        ]
        (is_its_end, *_), entry = max(options, default=((False,), None))
        # One that began alike and went on differently is another customer's, unless it said much.
        if entry and (is_its_end or sent.is_named or start.is_particular):
            return entry, start.position
    # An earlier turn was edited, or the caller shows only the latest ones.
    return (named[-1], _last_known(named[-1], sent)) if named else (None, -1)


def _shares_customer(one: Entry, other: Entry) -> bool:
    return not set(one.customer).isdisjoint(other.customer)


def _may_be(stored: Entry, latest: Entry) -> bool:
    return not (stored.customer and latest.customer) or _shares_customer(stored, latest)


def _last_known(entry: Entry, sent: Sent) -> int:
    replies = [entry.dialogue.turns[reply.position] for reply in entry.replies]
    turns = sent.latest.dialogue.turns
    known = (
        n
        for n, turn in enumerate(turns[:-1], len(sent.whole.turns) - len(turns))
        if any(r.role == turn.role and turn.content.endswith(r.content) for r in replies)
    )
    return max(known, default=-1)


def _goes_on_from_erased(db: Transaction, sent: Sent) -> bool:
    """Without the reply, since a new customer may have just the exchange that an erased one had."""
    before = Batch([sent.whole._replace(turns=sent.whole.turns[:-1])], db.model.roles[0])
    return bool(erased_in(before, rules_of(db, "conversation")))


def _taken_back(reply: SentReply) -> Identity:
    """The rule for it: the conversation up to that reply."""
    return Identity([], False, 0, 0, reply.mark)


def remove_reply(db: Transaction, key: str) -> None:
    """Its text goes, and a later export that holds it will not offer it either."""
    role = db.model.roles[0]
    for entry in db.entries([f"reply {key}"]):
        [reply] = (reply for reply in entry.replies if reply.key == key)
        put_rules(db, "reply", [_taken_back(reply)])
        others = tuple(other for other in entry.replies if other.position != reply.position)
        turns: Sequence[Turn] = [
            Turn(role, OMITTED, weight=0) if n == reply.position else turn
            for n, turn in enumerate(entry.dialogue.turns)
        ]
        cases, mark = list(examples_of(Dialogue("", turns), role)), entry.mark
        if cases and others and cases[-1].position == others[-1].position < reply.position:
            turns, mark = turns[: others[-1].position + 1], others[-1].mark
        left = entry._replace(
            dialogue=Dialogue(entry.dialogue.id, turns), mark=mark, replies=others
        )
        db.put_entries(keyed(with_terms([left], read_policy(db))) if cases else (), [entry])
