"""From dialogues to all that training needs: a config, a tokenizer, a case bank and lessons."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from math import ceil

from transformers import TokenizersBackend

from ..acts import acts_in
from ..admission import admit, in_model_roles
from ..configuration import DialogConfig
from ..copies import conversations, customers_in
from ..dialogue import ASSISTANT, USER, Dialogue, examples_of
from ..errors import InputError
from ..garbage import collector_paused
from ..modeling import MODELS
from ..privacy import MIN_CONVERSATIONS, NoRedactor, Redactor, Span, shared_roles
from ..progress import say
from ..retrieval import CaseBank, indexer
from ..tokenization import build_tokenizer
from .cache import digest, remembered
from .examples import Lesson
from .lessons import all_lessons
from .settings import TrainSettings

_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.1, 300

Group = list[Dialogue]  # the copies of one conversation


@dataclass
class Prepared:
    config: DialogConfig
    tokenizer: TokenizersBackend
    bank: CaseBank
    train: list[Lesson]
    validation: list[Lesson]


@collector_paused()
def prepare(
    dialogues: Sequence[Dialogue],
    validation: Sequence[Dialogue] | None,
    reply_role: str,
    settings: TrainSettings,
) -> Prepared:
    groups = conversations([d for d in dialogues if any(examples_of(d, reply_role))])
    if validation is None:
        groups, validation = hold_out(groups, settings.seed)
    if settings.privacy and sum(map(customers_in, groups)) < MIN_CONVERSATIONS:
        raise InputError(
            f"Too few conversations: a word is learnt only if {MIN_CONVERSATIONS} share it, and "
            f"{len(groups)} are left to train on. Add more, or pass --no-privacy."
        )

    config_class, chosen = MODELS[settings.kind].config_class, dict(settings.recipe.config)
    if config_class.follows_acts:
        chosen["acts"] = acts_in(e for d in chain(*groups) for e in examples_of(d, reply_role))
    if settings.num_cases is not None:
        chosen["num_cases"] = settings.num_cases
    roles = _roles(groups, reply_role, settings.privacy)
    config = config_class(roles=roles, privacy=settings.privacy, **chosen)

    everyone = [in_model_roles(d, reply_role, config) for d in chain(*groups, validation)]
    key = [digest(chain(*groups, validation)), list(map(len, groups)), roles, settings.privacy]
    words, private = remembered(key, lambda: _find_private(groups, everyone, config))
    tokenizer = build_tokenizer(words[: settings.recipe.max_vocabulary])
    config.vocab_size = len(tokenizer)
    admitted = (
        admit(dialogue, [[Span(*span) for span in turn] or () for turn in spans], config)
        for dialogue, spans in zip(everyone, private, strict=True)
    )
    train = [list(islice(admitted, len(group))) for group in groups]
    held_out = list(admitted)

    # Only BM25's results rest on nothing but the data. Other back ends should fail early.
    is_cached = settings.retriever in (None, "bm25")
    index = indexer(settings.retriever or "bm25", settings.encoder)
    bank = CaseBank([dialogue.entry for dialogue in chain(*train)], config, index, lazily=is_cached)
    lessons = all_lessons(train, held_out, bank, key if is_cached else None)
    return Prepared(config, tokenizer, bank, lessons[: len(bank)], lessons[len(bank) :])


def _find_private(
    groups: list[Group], dialogues: list[Dialogue], config: DialogConfig
) -> tuple[list[str], list[list[Sequence[Span]]]]:
    """The public words of `groups`, and where `dialogues` have private ones."""
    say("Finding the vocabulary" + " and private details" * config.privacy)
    redactor = (Redactor if config.privacy else NoRedactor)(groups, config.reply_role)
    return redactor.words, list(map(redactor.private_in, dialogues))


def hold_out(groups: list[Group], seed: int) -> tuple[list[Group], list[Dialogue]]:
    if len(groups) < 2:
        raise InputError(
            "The data holds only one conversation, so none can be held out for validation. "
            "If it should hold more, name the column that tells them apart with --id-column."
        )
    count = min(ceil(_HELD_OUT_SHARE * len(groups)), _MAX_HELD_OUT)
    held = set(random.Random(seed).sample(range(len(groups)), count))
    kept = [group for index, group in enumerate(groups) if index not in held]
    return kept, [dialogue for index in sorted(held) for dialogue in groups[index]]


def _roles(groups: list[Group], reply_role: str, privacy: bool) -> list[str]:
    """The replying role, and then the others by how much they speak."""
    counts = Counter(turn.role for dialogue in chain(*groups) for turn in dialogue.turns)
    allowed = shared_roles(groups) if privacy else set(counts)
    others = [role for role, _ in counts.most_common() if role != reply_role and role in allowed]
    if reply_role != USER and (USER in others or allowed | {reply_role} != set(counts)):
        others.insert(0, USER)  # it also stands for every speaker who goes by a personal name
    return list(
        dict.fromkeys([reply_role, *(others or [ASSISTANT if reply_role == USER else USER])])
    )
