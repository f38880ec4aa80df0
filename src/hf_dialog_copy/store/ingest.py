"""Dialogues as they are stored: in the model's roles, and blanked.

`train`, `train --from`, `cases add`, feedback and `convert --blank` all go through `ingest`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ..configuration import DialogConfig
from ..dialogue import ASSISTANT, UNNAMED, USER, Dialogue, Person, examples_of
from ..dialogue.duplicates import conversations, customers_in
from ..dialogue.roles import COMMON_ROLES
from ..privacy import Policy, Redactor, blanked, delexicalised
from ..privacy.terms import specifics_in
from ..text import Blank, Span, Text
from ..text.specifics import find_specifics
from ..utils.cache import cached, digest
from .customers import customer_digests, customer_hints
from .entries import Entry, fingerprint, id_digest, keyed, short_digest, stored_id
from .marks import mark_of
from .policy import terms_of, with_terms

_MIN_CONVERSATIONS_OF_A_WORD = 2  # rarer words stay unknown, so that copying them is learnt
_MIN_CONVERSATIONS_OF_A_ROLE, _MIN_ROLE_SHARE = 5, 0.25


class IngestedDialogue(NamedTuple):
    original: Dialogue  # in the model's roles
    entry: Entry
    private: Sequence[Sequence[Span]]  # in each turn of `template`
    template: Dialogue  # the original, with placeholders for its records' values


class Ingested(NamedTuple):
    new: list[IngestedDialogue]
    held_out: list[IngestedDialogue]
    words: list[str]  # for a vocabulary, the commonest first
    policy: Policy | None  # unless privacy is off

    @property
    def entries(self) -> list[Entry]:
        return [dialogue.entry for dialogue in self.new]


def ingest(
    dialogues: Sequence[Dialogue],
    reply_role: str,
    config: DialogConfig,
    *,
    held_out: Sequence[Dialogue] = (),
    policy: Policy | None = None,
    is_addition: bool = False,
    cache_key: Sequence[object] | None = None,
) -> Ingested:
    """The dialogues as they are stored, in their order.

    Args:
        reply_role: The name that the replying role has in the dialogues.
        held_out: More to blank in the same way, but to learn nothing from.
        policy: What is known to be public or private already.
        is_addition: Whether they join a bank without training, and so keep any possible terms.
        cache_key: If given, it names all the other arguments, and the work is kept for next time.
    """
    everyone = [in_model_roles(d, reply_role, config) for d in chain(dialogues, held_out)]

    earlier = policy or Policy()
    templates = delexicalised(everyone, earlier if config.privacy else None)

    def work() -> list[Any]:
        learnt = [d for d in templates[: len(dialogues)] if any(examples_of(d, config.reply_role))]
        if not config.privacy:
            return [_vocabulary(learnt, _all_words), None, [[()] * len(d.turns) for d in everyone]]
        redactor = Redactor(learnt, config.reply_role, earlier, config.min_customers, is_addition)
        private = {id(dialogue): redactor.private_in(dialogue) for dialogue in templates}
        words = _vocabulary(learnt, lambda d: redactor.words_outside(d, private[id(d)]))
        words[:0] = Blank.DATE, Blank.TIME
        return [words, redactor.policy.to_dict(), [private[id(d)] for d in templates]]

    words, learnt, private = cached(cache_key, work) if cache_key else work()
    admitted = [
        _ingested(
            dialogue, template, [[Span(*span) for span in turn] or () for turn in spans], config
        )
        for dialogue, template, spans in zip(everyone, templates, private, strict=True)
    ]
    count, policy = len(dialogues), learnt and Policy.from_dict(learnt)
    entries = keyed(with_terms([dialogue.entry for dialogue in admitted], terms_of(policy)))
    if policy and is_addition:
        entries = [_with_possible_terms(entry, policy, config.reply_role) for entry in entries]
    admitted = [d._replace(entry=entry) for d, entry in zip(admitted, entries, strict=True)]
    return Ingested(admitted[:count], admitted[count:], words, policy)


def _ingested(
    dialogue: Dialogue, template: Dialogue, private: Sequence[Sequence[Span]], config: DialogConfig
) -> IngestedDialogue:
    stored = blanked(Dialogue(stored_id(dialogue.id, config.privacy), template.turns), private)
    checksum, is_named = fingerprint(dialogue), not dialogue.id.startswith(UNNAMED)
    if not is_named:
        # Each such file counts from 1. A digest of unblanked text would let details be guessed.
        text = digest([*(turn.identity for turn in stored.turns), checksum])
        stored = stored._replace(id=f"{stored.id}.{text[:8]}")
    customer = customer_digests(dialogue, stored, config.reply_role)
    hints = customer_hints(dialogue, template, private, customer, config.reply_role)
    ids = (id_digest(dialogue.id),)
    entry = Entry(stored, checksum, mark_of(dialogue.turns), ids, is_named, customer, hints=hints)
    return IngestedDialogue(dialogue, entry, private, template)


def _with_possible_terms(entry: Entry, policy: Policy, reply_role: str) -> Entry:
    keys = set[str]()
    for turn in entry.dialogue.turns:
        if turn.role == reply_role and any(find_specifics(turn.content)):
            text = Text.of(turn.content)
            spans = policy.specifics_in(text, policy.recognisers.find(text), [])
            keys.update(found.key for found in specifics_in(text) if found.span in spans)
    return entry._replace(possible_terms=tuple(sorted(map(short_digest, keys))))


def _all_words(dialogue: Dialogue) -> Iterable[str]:
    return chain.from_iterable(Text.of(turn.content).words for turn in dialogue.turns)


def _count(dialogues: Sequence[Dialogue], items_of: Callable[[Dialogue], Iterable[str]]) -> Counter:
    """In how many conversations each item occurs."""
    counts: Counter[str] = Counter()
    for group in conversations(dialogues):
        items = set(chain.from_iterable(map(items_of, group)))
        for _ in range(customers_in(group)):
            counts.update(items)
    return counts


def _vocabulary(
    dialogues: Sequence[Dialogue], words_of: Callable[[Dialogue], Iterable[str]]
) -> list[str]:
    counts = _count(dialogues, words_of)
    kept = (word for word, count in counts.items() if count >= _MIN_CONVERSATIONS_OF_A_WORD)
    return sorted(kept, key=lambda word: (-counts[word], word))


def model_roles(dialogues: Sequence[Dialogue], reply_role: str, privacy: bool) -> list[str]:
    """The replying role, and then the others by how much they speak."""
    counts = Counter(turn.role for dialogue in dialogues for turn in dialogue.turns)
    allowed = _shared_roles(dialogues) if privacy else set(counts)
    others = [role for role, _ in counts.most_common() if role != reply_role and role in allowed]
    if reply_role != USER and (USER in others or allowed | {reply_role} != set(counts)):
        others.insert(0, USER)  # it also stands for every speaker who goes by a personal name
    return list(
        dict.fromkeys([reply_role, *(others or [ASSISTANT if reply_role == USER else USER])])
    )


def _shared_roles(dialogues: Sequence[Dialogue]) -> set[str]:
    """Speakers that are a role and not a person's name. A corpus's role numbers count as roles."""
    counts = _count(dialogues, lambda dialogue: (turn.role for turn in dialogue.turns))
    enough = max(_MIN_CONVERSATIONS_OF_A_ROLE, _MIN_ROLE_SHARE * len(conversations(dialogues)))
    return {r for r, count in counts.items() if count >= enough or r in COMMON_ROLES or len(r) == 1}


def in_model_roles(dialogue: Dialogue, reply_role: str, config: DialogConfig) -> Dialogue:
    """`reply_role` becomes the model's, and a speaker that it does not know the other party."""
    names = {role: role for role in config.roles[1:]} | {reply_role: config.reply_role}
    other_role = config.other_role
    roles = (names.get(turn.role, other_role) for turn in dialogue.turns)
    turns = [
        t if t.role == r else t._replace(role=r) for t, r in zip(dialogue.turns, roles, strict=True)
    ]
    # A speaker that is no role goes by their own name.
    named = dict.fromkeys(turn.role for turn in dialogue.turns if turn.role not in names)
    people = [p._replace(role=names.get(p.role, other_role)) for p in dialogue.people]
    people += (Person(other_role, name) for name in named)
    return dialogue._replace(turns=turns, people=tuple(people))


def conformed(
    entries: Sequence[Entry], old: DialogConfig, new: DialogConfig, policy: Policy | None
) -> tuple[list[Entry], Policy | None]:
    """Stored conversations as another model would have stored them, and its `policy` after that."""
    dialogues = [in_model_roles(entry.dialogue, old.reply_role, new) for entry in entries]
    if new.privacy and not old.privacy:
        blanking = ingest(dialogues, new.reply_role, new, policy=policy)
        dialogues, policy = [entry.dialogue for entry in blanking.entries], blanking.policy
    elif policy:
        private = Policy(policy.languages, private=policy.private).private_in
        spans = ([private(Text.of(turn.content), ()) for turn in d.turns] for d in dialogues)
        dialogues = list(map(blanked, dialogues, spans))
    found = [
        entry._replace(dialogue=Dialogue(dialogue.id, dialogue.turns))
        for entry, dialogue in zip(entries, dialogues, strict=True)
    ]
    return keyed(with_terms(found, terms_of(policy))), policy
