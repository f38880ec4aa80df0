"""The corrections that hold for all later data, and what they leave out of it."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, Self

from ..dialogue import Dialogue
from .entries import short_digest
from .marks import Batch, Identity
from .schema import RULES
from .transaction import Transaction

Kind = Literal["customer", "conversation", "reply", "public", "private", "languages", "name_slots"]
_ERASING: tuple[Kind, ...] = ("customer", "conversation", "reply", "private")


def put_rules(db: Transaction, kind: Kind, values: Iterable[Any]) -> None:
    rules = {_key(kind, value): value for value in values}
    held = {row.key for row in db.rows(RULES, rules)}
    db.put(RULES, {key: rule for key, rule in rules.items() if key not in held})


def lift_rules(db: Transaction, kind: Kind, values: Iterable[Any]) -> int:
    held = db.rows(RULES, (_key(kind, value) for value in values))
    db.put(RULES, dict.fromkeys(row.key for row in held))
    return len(held)


def rules_of(db: Transaction, kind: Kind) -> list[Any]:
    return [row.data for row in db.rows_from(RULES, f"{kind} ")]


def held_rules(db: Transaction, kind: Kind, values: Iterable[Any]) -> list[Any]:
    """Those of the `values` that are rules."""
    return [row.data for row in db.rows(RULES, (_key(kind, value) for value in values))]


def erasures_digest(db: Transaction) -> str:
    """It changes with each erasure, and is empty before the first."""
    keys = sorted(_key(kind, value) for kind in _ERASING for value in rules_of(db, kind))
    return short_digest("".join(keys)) if keys else ""


def _key(kind: Kind, value: Any) -> str:
    """That for a reply begins with its mark, so that sending it again can lift the rule."""
    mark = f"{value[0]} " if kind == "reply" else ""
    return f"{kind} {mark}{short_digest(json.dumps(value))}"


def taken_back_with(db: Transaction, mark: str) -> list[Identity]:
    return [Identity(*row.data) for row in db.rows_from(RULES, f"reply {mark} ")]


def erased_in(batch: Batch, rules: Iterable[dict[str, Any]]) -> set[int]:
    """The places of conversations that were erased, and of their longer and shorter copies."""
    places: set[int] = set()
    for known in (Identity(*rule["identity"]) for rule in rules):
        places.update(batch.holding(known), batch.with_id(known.feedback_ids))
        # There is no text left to compare a shorter copy with, so its id has to do.
        namesakes = batch.with_id(known.ids) if known.is_named else ()
        places.update(n for n in namesakes if len(batch.dialogues[n].turns) < known.turns)
    return places


class Erasures:
    """Those of any number of stores, to apply to data before anything is learnt from it."""

    def __init__(self) -> None:
        self._customers: set[str] = set()
        self._conversations: list[dict[str, Any]] = []
        self._replies: list[Identity] = []

    def include(self, db: Transaction) -> Self:
        self._customers.update(rules_of(db, "customer"))
        self._conversations += rules_of(db, "conversation")
        self._replies += (Identity(*rule) for rule in rules_of(db, "reply"))
        return self

    def found_in(self, batch: Batch) -> tuple[set[int], set[tuple[int, int]]]:
        """The places of what was erased, and those of replies that were taken back in the rest."""
        erased = erased_in(batch, self._conversations)
        everyone = range(len(batch.dialogues)) if self._customers else ()
        erased.update(place for place in everyone if self._customers & batch.customer(place))
        return erased, {
            (place, start.position)
            for known in self._replies
            for place in batch.holding(known)
            if place not in erased and (start := batch.starts[place].get(known.mark))
        }

    def applied_to(self, batch: Batch) -> tuple[dict[int, Dialogue], Counter[str]]:
        """By their places, the conversations as they may come in, and what to tell the user."""
        erased, taken_back = self.found_in(batch)
        allowed = {n: dialogue for n, dialogue in enumerate(batch.dialogues) if n not in erased}
        for place, position in taken_back:
            turns = list(allowed[place].turns)
            turns[position] = turns[position]._replace(weight=0)
            allowed[place] = allowed[place]._replace(turns=turns)
        notes = {
            "conversations were left out: they or their customers had been erased": len(erased),
            "replies were left out: they had been taken back": len(taken_back),
        }
        return allowed, Counter(notes)
