"""What the privacy step has learnt, as the store keeps it.

Each of the company's own details is listed with the conversations that hold it. So it leaves with
the last of them, and an erasure need not search the others.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import ahocorasick

from ..privacy import Policy
from ..privacy.details import key_of
from ..privacy.languages import LANGUAGES
from ..privacy.phrases import Phrases
from ..text import Blank
from .entries import Entry
from .rules import put_rules, rules_of
from .transaction import Transaction

_WORD, _TERM = "word", "term"  # the other kinds are blanks

Term = tuple[str, str]  # its kind and its text


def read_policy(db: Transaction) -> Policy | None:
    """None if privacy is off."""
    if not db.model.privacy:
        return None
    texts = defaultdict(list)
    for kind, text in db.terms():
        texts[kind].append(text)
    words, terms = texts.pop(_WORD, []), texts.pop(_TERM, [])
    languages = sorted(rules_of(db, "languages"), key=list(LANGUAGES).index) or ["en"]
    slots = sorted(rules_of(db, "name_slots"))
    phrases = (
        Phrases(frozenset(rules_of(db, "public"))),
        Phrases(frozenset(rules_of(db, "private"))),
    )
    return Policy(languages, dict(texts), words, slots, terms, *phrases)


def put_policy(db: Transaction, policy: Policy | None) -> None:
    """All but its details, which go in with the conversations that hold them."""
    if policy:
        put_rules(db, "languages", policy.languages)
        put_rules(db, "name_slots", policy.name_slots)
        put_rules(db, "public", sorted(policy.public.digests))
        put_rules(db, "private", sorted(policy.private.digests))


def terms_of(policy: Policy | None) -> list[Term]:
    kinds = {**policy.own, _WORD: policy.words, _TERM: policy.terms} if policy else {}
    return [(kind, text) for kind, texts in kinds.items() for text in texts]


def with_terms(entries: Sequence[Entry], terms: Iterable[Term]) -> list[Entry]:
    """Each with those of the `terms` that it holds, however they are spaced."""
    by_key = defaultdict(list)
    for kind, text in terms:
        by_key[key_of(text, Blank.BY_TEXT.get(kind, ""))].append((kind, text))
    finder = ahocorasick.Automaton()
    for key, its_terms in by_key.items():
        finder.add_word(key, its_terms)
    if not len(finder):
        return [entry._replace(terms=()) for entry in entries]
    finder.make_automaton()

    def held_by(entry: Entry) -> tuple[Term, ...]:
        text = key_of(" ".join(turn.content for turn in entry.dialogue.turns))
        return tuple(sorted({term for _, found in finder.iter(text) for term in found}))

    return [entry._replace(terms=held_by(entry)) for entry in entries]
