"""From dialogues to all that training needs: a config, a tokenizer, a case bank and lessons."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import ceil

from transformers import TokenizersBackend

from ..acts import acts_in
from ..admission import Admitted, admit, in_model_roles
from ..configuration import DialogConfig
from ..copies import conversations, customers_in
from ..dialogue import ASSISTANT, USER, Dialogue, examples_of
from ..errors import InputError
from ..modeling import MODELS
from ..privacy import MIN_CONVERSATIONS, NoRedactor, Redactor, shared_roles
from ..progress import progress_bar
from ..retrieval import CaseBank, indexer
from ..tokenization import build_tokenizer
from .examples import Lesson
from .lessons import lessons_of
from .settings import TrainSettings

_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.1, 300
# A search's cost grows with the bank, so a training example searches only a part this large.
_MAX_CASES_SEARCHED = 100_000

Group = list[Dialogue]  # the copies of one conversation


@dataclass
class Prepared:
    config: DialogConfig
    tokenizer: TokenizersBackend
    bank: CaseBank
    train: list[Lesson]
    validation: list[Lesson]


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
    redactor = (Redactor if settings.privacy else NoRedactor)(groups, reply_role)
    tokenizer = build_tokenizer(redactor.words[: settings.recipe.max_vocabulary])
    config = config_class(
        vocab_size=len(tokenizer),
        roles=roles,
        privacy=settings.privacy,
        **chosen,
    )

    in_roles = partial(in_model_roles, reply_role=reply_role, config=config)
    train = [[admit(in_roles(d), redactor, config) for d in group] for group in groups]
    index = indexer(settings.retriever or "bm25", settings.encoder)
    bank = CaseBank([dialogue.entry for dialogue in chain(*train)], config, index)
    lessons = list(progress_bar(_training_lessons(train, bank), "Preparing examples", len(bank)))
    held_out = validation_lessons(list(map(in_roles, validation)), redactor, bank)
    return Prepared(config, tokenizer, bank, lessons, held_out)


def validation_lessons(
    dialogues: Sequence[Dialogue], redactor: Redactor | NoRedactor, bank: CaseBank
) -> list[Lesson]:
    admitted = (admit(dialogue, redactor, bank.config) for dialogue in dialogues)
    return list(lessons_of(zip(admitted, bank.own_cases(dialogues), strict=True), bank))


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


def _training_lessons(groups: list[list[Admitted]], bank: CaseBank) -> Iterator[Lesson]:
    is_costly = bank.config.num_cases and bank.retriever.scans_every_case
    parts = ceil(len(bank) / _MAX_CASES_SEARCHED) if is_costly else 1
    for part in (groups[offset::parts] for offset in range(parts)):
        dialogues = list(chain(*part))
        searched = bank if parts == 1 else CaseBank([d.entry for d in dialogues], bank.config)
        own: list[list[range]] = []
        for group in part:
            first, last = searched.ranges[len(own)], searched.ranges[len(own) + len(group) - 1]
            own += [[range(first.start, last.stop)]] * len(group)
        yield from lessons_of(zip(dialogues, own, strict=True), searched)
