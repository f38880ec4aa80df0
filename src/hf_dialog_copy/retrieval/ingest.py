"""How dialogues enter a case bank: in the model's roles, blanked, and in place of older copies.

`train`, `train --from`, `cases add` and `convert --blank` all go through `ingest`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from ..configuration import DialogConfig
from ..dialogue import ASSISTANT, UNNAMED, USER, Dialogue, Person, examples_of
from ..dialogue.duplicates import conversations, customers_in
from ..dialogue.roles import COMMON_ROLES
from ..privacy import Declared, Policy, Redactor, blanked, delexicalised
from ..text import Blank, Span, Text
from ..utils.cache import cached, digest
from ..utils.errors import InputError
from .bank import CaseBank, Entry, fingerprint, stored_id
from .customers import customer_digests

_ID_SUFFIX = "."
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

    def added_to(self, bank: CaseBank) -> CaseBank:
        outdated = set(chain(*earlier_copies(bank, [dialogue.original for dialogue in self.new])))
        return bank.edited(outdated, bank.as_next_edition(self.entries), self.policy)


def ingest(
    dialogues: Sequence[Dialogue],
    reply_role: str,
    config: DialogConfig,
    *,
    held_out: Sequence[Dialogue] = (),
    bank: CaseBank | None = None,
    declared: Declared | None = None,
    cache_key: Sequence[object] | None = None,
) -> Ingested:
    """The dialogues as they are stored, in their order.

    Args:
        reply_role: The name that the replying role has in the dialogues.
        held_out: More to blank in the same way, but to learn nothing from.
        bank: The one that they will join. What is public in it stays so.
        declared: The user's own public and private phrases.
        cache_key: If given, it names all the other arguments, and the work is kept for next time.
    """
    declared = declared or Declared()
    if bank is not None and declared.private:
        _refuse_if_stored(declared.private, bank)
    everyone = [in_model_roles(d, reply_role, config) for d in chain(dialogues, held_out)]

    earlier = _declaring((None if bank is None else bank.policy) or Policy(), declared)
    templates = delexicalised(everyone, earlier if config.privacy else None)

    def work() -> list[Any]:
        learnt = [d for d in templates[: len(dialogues)] if any(examples_of(d, config.reply_role))]
        if not config.privacy:
            return [_vocabulary(learnt, _all_words), None, [[()] * len(d.turns) for d in everyone]]
        redactor = Redactor(learnt, config.reply_role, earlier, bank.replies if bank else ())
        private = {id(dialogue): redactor.private_in(dialogue) for dialogue in templates}
        words = _vocabulary(learnt, lambda d: redactor.words_outside(d, private[id(d)]))
        words[:0] = Blank.DATE, Blank.TIME
        return [words, redactor.policy.to_dict(), [private[id(d)] for d in templates]]

    words, policy, private = cached(cache_key, work) if cache_key else work()
    admitted = [
        _ingested(
            dialogue, template, [[Span(*span) for span in turn] or () for turn in spans], config
        )
        for dialogue, template, spans in zip(everyone, templates, private, strict=True)
    ]
    count = len(dialogues)
    return Ingested(admitted[:count], admitted[count:], words, policy and Policy.from_dict(policy))


def _ingested(
    dialogue: Dialogue, template: Dialogue, private: Sequence[Sequence[Span]], config: DialogConfig
) -> IngestedDialogue:
    stored = blanked(Dialogue(stored_id(dialogue.id, config), template.turns), private)
    mark = fingerprint(dialogue)
    if dialogue.id.startswith(UNNAMED):
        # Each such file counts from 1. A digest of unblanked text would let details be guessed.
        stored = stored._replace(id=f"{stored.id}{_ID_SUFFIX}{digest([*stored.turns, mark])[:8]}")
    entry = Entry(stored, mark, customer=customer_digests(dialogue, stored, config.reply_role))
    return IngestedDialogue(dialogue, entry, private, template)


def _declaring(policy: Policy, declared: Declared) -> Policy:
    public, private = policy.public.including(declared.public), policy.private
    return replace(policy, public=public, private=private.including(declared.private))


def _refuse_if_stored(phrases: Sequence[str], bank: CaseBank) -> None:
    find = Policy().private.including(phrases).find
    count = sum(any(any(find(turn.content)) for turn in d.turns) for d in bank.dialogues)
    if count:
        raise InputError(
            f"{count:,} of the model's own conversations hold a --private phrase, and its weights "
            "cannot forget it. Train a new model on all the data, without --from."
        )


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
    return Dialogue(dialogue.id, turns, (*people, *(Person(other_role, name) for name in named)))


def earlier_copies(bank: CaseBank, dialogues: Sequence[Dialogue]) -> list[set[int]]:
    """For each dialogue, the places of the entries with its id that are it, or its start.

    An id alone would not do: two files may give it to different conversations.
    """
    by_id = defaultdict(list)
    for place, entry in enumerate(bank.entries):
        by_id[entry.dialogue.id].append((place, entry))
        by_id[entry.dialogue.id.rpartition(_ID_SUFFIX)[0] + _ID_SUFFIX].append((place, entry))

    def is_start(entry: Entry, dialogue: Dialogue) -> bool:
        stored = entry.dialogue.turns
        start = Dialogue("", dialogue.turns[: len(stored)])
        same_speakers = [turn.role for turn in stored] == [turn.role for turn in start.turns]
        return same_speakers and entry.fingerprint == fingerprint(start)

    keys = (stored_id(d.id, bank.config) + _ID_SUFFIX * d.id.startswith(UNNAMED) for d in dialogues)
    return [
        {place for place, entry in by_id[key] if is_start(entry, dialogue)}
        for dialogue, key in zip(dialogues, keys, strict=True)
    ]
