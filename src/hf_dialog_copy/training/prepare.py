"""From dialogues to all that training needs: a config, a tokenizer, a case bank and lessons."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from math import ceil

from transformers import TokenizersBackend

from ..acts import acts_in
from ..cache import digest
from ..configuration import DialogConfig
from ..copies import conversations
from ..dialogue import Dialogue, examples_of
from ..errors import InputError
from ..garbage import collector_paused
from ..modeling import MODELS
from ..progress import say
from ..retrieval import CaseBank, indexer
from ..retrieval.ingest import Admitted, ingest, model_roles
from ..tokenization import build_tokenizer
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
    new: list[Admitted]  # the dialogues that this run adds to the bank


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
    dialogues = list(chain(*groups))
    config_class, chosen = MODELS[settings.kind].config_class, dict(settings.recipe.config)
    if config_class.follows_acts:
        chosen["acts"] = acts_in(e for d in dialogues for e in examples_of(d, reply_role))
    if settings.num_cases is not None:
        chosen["num_cases"] = settings.num_cases
    roles = model_roles(dialogues, reply_role, settings.privacy)
    config = config_class(roles=roles, privacy=settings.privacy, **chosen)

    say("Finding the vocabulary" + " and private details" * config.privacy)
    declared = settings.declared()
    key = [digest([*dialogues, *validation, declared]), len(dialogues), roles, settings.privacy]
    data = ingest(
        dialogues, reply_role, config, held_out=validation, declared=declared, cache_key=key
    )
    tokenizer = build_tokenizer(data.words[: settings.recipe.max_vocabulary])
    config.vocab_size = len(tokenizer)
    admitted = iter(data.new)
    train = [list(islice(admitted, len(group))) for group in groups]

    # Only BM25's results rest on nothing but the data. Other back ends should fail early.
    is_cached = settings.retriever in (None, "bm25")
    index = indexer(settings.retriever or "bm25", settings.encoder)
    bank = CaseBank(data.entries, config, index, lazily=is_cached, policy=data.policy)
    lessons = all_lessons(train, data.held_out, bank, key if is_cached else None)
    return Prepared(config, tokenizer, bank, lessons[: len(bank)], lessons[len(bank) :], data.new)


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
