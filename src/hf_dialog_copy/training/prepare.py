"""From dialogues to all that training needs: a config, a tokenizer, a case bank and examples."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from math import ceil

from transformers import TokenizersBackend

from ..configuration import DialogConfig, HRGConfig
from ..dialogue import Dialogue, examples_of
from ..dialogue.acts import acts_in
from ..dialogue.duplicates import conversations
from ..modeling import MODELS
from ..modeling.hrg.steering import latent_size_for
from ..privacy import Policy
from ..retrieval import CaseBank, indexer
from ..store.ingest import IngestedDialogue, ingest, model_roles
from ..text import build_tokenizer
from ..utils.cache import digest
from ..utils.errors import InputError
from ..utils.memory import gc_disabled
from ..utils.progress import logger
from .examples import TrainingExample
from .settings import TrainSettings
from .similar_cases import all_examples

_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.1, 300

Group = list[Dialogue]  # the copies of one conversation


@dataclass
class Prepared:
    config: DialogConfig
    tokenizer: TokenizersBackend
    bank: CaseBank
    train: list[TrainingExample]
    validation: list[TrainingExample]
    new: list[IngestedDialogue]  # the dialogues that this run adds to the bank
    held_out: list[IngestedDialogue]


@gc_disabled()
def prepare(
    dialogues: Sequence[Dialogue],
    validation: Sequence[Dialogue] | None,
    reply_role: str,
    settings: TrainSettings,
    declared: Policy | None = None,
) -> Prepared:
    """`declared` has the public and private phrases, if there are more than those of `settings`."""
    groups = conversations([d for d in dialogues if any(examples_of(d, reply_role))])
    if validation is None:
        groups, validation = hold_out(groups, settings.seed)
    dialogues = list(chain(*groups))
    config_class, chosen = MODELS[settings.kind].config_class, dict(settings.recipe.config)
    if config_class.follows_acts or chosen.get("use_acts"):
        examples = (example for d in dialogues for example in examples_of(d, reply_role))
        chosen["acts"] = acts_in(examples, is_needed=config_class.follows_acts)
    if chosen.get("use_records"):
        chosen["reads_records"] = any(turn.records for d in dialogues for turn in d.turns)
    if settings.num_cases is not None:
        chosen["num_cases"] = settings.num_cases
    if settings.min_customers:
        chosen["min_customers"] = settings.min_customers
    roles = model_roles(dialogues, reply_role, settings.privacy)
    config = config_class(roles=roles, privacy=settings.privacy, **chosen)

    if isinstance(config, HRGConfig):
        config.latent_size = max(config.latent_size, latent_size_for(config.acts))

    logger.info("Finding the vocabulary" + " and private details" * config.privacy)
    declared = declared or Policy().declaring(settings.declared())
    key = [
        digest([*dialogues, *validation, declared.to_dict()]),
        len(dialogues),
        roles,
        settings.privacy,
        config.min_customers,
    ]
    data = ingest(
        dialogues, reply_role, config, held_out=validation, policy=declared, cache_key=key
    )
    tokenizer = build_tokenizer(data.words[: settings.recipe.max_vocabulary])
    config.vocab_size = len(tokenizer)
    admitted = iter(data.new)
    train = [list(islice(admitted, len(group))) for group in groups]

    # Only BM25's results depend on the data alone, so only they are cached. Other back ends are
    # built at once, so that a missing server or encoder is reported before the long work.
    is_cached = settings.retriever in (None, "bm25")
    index = indexer(settings.retriever or "bm25", settings.encoder)
    bank = CaseBank(data.entries, config, index, lazily=is_cached, policy=data.policy)
    items = all_examples(train, data.held_out, bank, key if is_cached else None)
    return Prepared(
        config, tokenizer, bank, items[: len(bank)], items[len(bank) :], data.new, data.held_out
    )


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
