"""The phrases that the lead has retired or replaced."""

import json
from typing import NamedTuple

from ..text.phrases import phrase_key
from .entries import short_digest
from .schema import RULES
from .transaction import Transaction

_KIND = "phrase "


class PhraseRule(NamedTuple):
    old: str
    new: str | None  # None if it is retired


def phrase_rules(db: Transaction) -> tuple[PhraseRule, ...]:
    """The earliest first, as each works on what those before it left."""
    rows = sorted(db.rows_from(RULES, _KIND), key=lambda row: row.time)
    return tuple(PhraseRule(*row.data) for row in rows)


def put_phrase_rule(db: Transaction, rule: PhraseRule) -> None:
    """In place of any for the same phrase."""
    db.put(RULES, {_key(rule): rule})


def lift_phrase_rule(db: Transaction, rule: PhraseRule) -> None:
    db.put(RULES, {_key(rule): None})


def _key(rule: PhraseRule) -> str:
    return _KIND + short_digest(json.dumps(phrase_key(rule.old)))
