"""Replies that agents sent: each joins its conversation, and can be taken back."""

from typing import NamedTuple

from ..dialogue import Dialogue
from .conversations import earlier_copies, holds, omitting, with_id, with_turns
from .entries import Entry, SentReply, keyed
from .erasing import erase, rule_for
from .marks import Batch, Identity, mark_of, starts_of
from .rules import erased_in, held_rules, lift_rules, put_rules, rules_of, taken_back_with
from .transaction import Transaction

_ALIKE = 100  # the latest conversations that begin with one greeting, of which this may be one


class Sent(NamedTuple):
    """
    Args:
        key: Of its event.
        whole: The conversation up to and including the reply, as it was written.
        latest: Its last turns, as they are stored. It `is_named` if the caller named it.
    """

    key: str
    time: float
    whole: Dialogue
    latest: Entry


def add_reply(db: Transaction, sent: Sent) -> None:
    """Unless the conversation, or its customer, has been erased."""
    latest, batch = sent.latest, Batch([sent.whole], db.model.roles[0], is_feedback=True)
    named = with_id(db, sent.whole.id) if latest.is_named else []
    reply = SentReply(sent.key, len(sent.whole.turns) - 1, mark_of(sent.whole.turns), sent.time)
    if earlier := next((entry for entry in named if _has_turn(entry, reply, latest)), None):
        entry = _confirmed(earlier, reply, latest)
    else:
        earlier, position = _continued(db, sent, [entry for entry in named if entry.replies])
        if not earlier and _is_erased(db, batch, latest.is_named):
            return
        entry = _extended(earlier or _begun(db, batch, latest), position, reply, latest)
    given = {*entry.feedback_ids, *(latest.ids if latest.is_named else ())}
    entry = entry.marked((), latest.customer)._replace(
        origin="sent", feedback_ids=(*sorted(given),)
    )
    [entry] = keyed([entry])
    db.put_entries([entry], replacing=[earlier] if earlier else [])

    if erased := held_rules(db, "customer", entry.customer):
        db.is_correction = True  # the customer may only now have said who they are
        erase(db, [entry], min(erased))
    again = [rule for rule in taken_back_with(db, reply.mark) if given >= set(rule.feedback_ids)]
    lift_rules(db, "reply", again)  # it was right after all


def _has_turn(entry: Entry, reply: SentReply, latest: Entry) -> bool:
    """Whether an export, or a later reply's feedback, has brought this turn already."""
    turns, is_taken = entry.dialogue.turns, any(r.position == reply.position for r in entry.replies)
    is_there = len(turns) > reply.position and not is_taken
    return is_there and holds(turns[reply.position], latest.dialogue.turns[-1])


def _confirmed(entry: Entry, reply: SentReply, latest: Entry) -> Entry:
    turns = list(entry.dialogue.turns)
    turns[reply.position] = turns[reply.position]._replace(weight=latest.dialogue.turns[-1].weight)
    replies = sorted([*entry.replies, reply], key=lambda reply: reply.position)
    return entry._replace(dialogue=entry.dialogue._replace(turns=turns), replies=tuple(replies))


def _extended(entry: Entry, position: int, reply: SentReply, latest: Entry) -> Entry:
    """With the turns that come after that `position`."""
    turns = [*entry.dialogue.turns, *latest.dialogue.turns[position - reply.position :]]
    longer = entry._replace(
        fingerprint=latest.fingerprint,
        mark=reply.mark,
        replies=(*entry.replies, reply._replace(position=len(turns) - 1)),
        terms=(*entry.terms, *latest.terms),
        hints=tuple(sorted({*entry.hints, *latest.hints})),
        possible_terms=tuple(sorted({*entry.possible_terms, *latest.possible_terms})),
    )
    return with_turns(longer, turns)


def _begun(db: Transaction, batch: Batch, latest: Entry) -> Entry:
    """With no turns yet. If it repeats an exported conversation's, it is erased with that."""
    entry = latest._replace(dialogue=Dialogue(latest.dialogue.id, []), is_named=False)
    copies = earlier_copies(db, batch)[0] if len(batch.dialogues[0].turns) > 2 else []
    for copy in (copy for copy in copies if copy.origin != "sent"):
        entry = entry.marked(copy.all_ids, copy.customer)
    return entry


def _is_erased(db: Transaction, batch: Batch, is_named: bool) -> bool:
    """A new customer may have just the first exchange that an erased one had."""
    is_known = is_named or len(batch.dialogues[0].turns) > 2
    return is_known and bool(erased_in(batch, rules_of(db, "conversation")))


def _continued(db: Transaction, sent: Sent, named: list[Entry]) -> tuple[Entry | None, int]:
    """The stored conversation that this goes on from, and the last turn that it has already."""
    turns, latest, role = sent.whole.turns[:-1], sent.latest, db.model.roles[0]
    for mark, start in reversed(starts_of(turns, role).items()):
        if turns[start.position].role != role:
            continue
        found = named if latest.is_named else db.latest_entries(f"mark {mark}", _ALIKE)
        options = [
            ((entry.replies[-1].mark == mark, _shares_customer(entry, latest), n), entry)
            for n, entry in enumerate(found)
            if any(reply.mark == mark for reply in entry.replies)
            and (latest.is_named or _may_be(entry, latest))
        ]
        (is_its_end, *_), entry = max(options, default=((False,), None))
        # One that began alike and went on differently is another customer's, unless it said much.
        if entry and (is_its_end or latest.is_named or start.is_particular):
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
    numbered = enumerate(turns[:-1], len(sent.whole.turns) - len(turns))
    return max((n for n, turn in numbered if any(holds(turn, r) for r in replies)), default=-1)


def remove_reply(db: Transaction, key: str, was_suggested: bool) -> None:
    """Its text goes, here and from any later export of this conversation.

    Args:
        was_suggested: Whether it was sent as it was offered, and so is other conversations' too.
    """
    role = db.model.roles[0]
    for entry in db.entries([f"reply {key}"]):
        reply = next(reply for reply in entry.replies if reply.key == key)
        others = tuple(other for other in entry.replies if other.position != reply.position)
        left = omitting(entry._replace(replies=others), [reply.position])
        if others and others[-1].position < reply.position:
            shorter = with_turns(left, left.dialogue.turns[: others[-1].position + 1])
            if shorter.count_cases(role) == left.count_cases(role):  # so the next reply fits on
                left = shorter._replace(mark=others[-1].mark)
        db.put_entries([left] if others or left.count_cases(role) else [], replacing=[entry])
        known = Identity.of(entry).up_to(reply.mark)._replace(by_text=not was_suggested)
        put_rules(db, "reply", [rule_for(db, known)])
