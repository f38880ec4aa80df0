"""Going on from a trained model: a larger vocabulary and bank, and old cases to replay."""

import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import chain

from ..dialogue import Dialogue, examples_of
from ..dialogue.duplicates import conversations
from ..dialogue.sampling import some_places
from ..modeling import DialogModel
from ..privacy import Policy
from ..privacy.phrases import Phrases
from ..retrieval import CaseBank, indexer
from ..store import Entry
from ..store.ingest import IngestedDialogue, ingest
from ..store.marks import Batch, Identity
from ..text import Text, build_tokenizer
from ..utils.errors import InputError
from ..utils.progress import logger
from .examples import TrainingExample
from .prepare import Prepared, hold_out
from .settings import TrainSettings
from .similar_cases import own_ranges, validation_examples, with_cases

_REPEATS, _MAX_REPEATS = 3, 40  # of each new example; more where they are very few
_REPLAYED = 6  # old examples for each of those
_MIN_REPLAYED = 10_000  # with fewer, the model would memorise the old examples


def check_continuable(base: DialogModel, settings: TrainSettings) -> None:
    config = base.config
    if config.privacy != settings.privacy:
        advice = "leave out" if config.privacy else "pass"
        state = "on" if config.privacy else "off"
        raise InputError(
            f"The --from model has privacy {state}, which stays: {advice} --no-privacy."
        )
    if settings.model not in (None, config.model_type) or settings.word_vectors:
        raise InputError(
            "--from keeps the model and its words: leave out --model and --word-vectors."
        )
    if settings.num_cases not in (None, config.num_cases):
        raise InputError(f"The --from model reads {config.num_cases} cases: leave out --num-cases.")


def prepare_from(
    base: DialogModel,
    dialogues: Sequence[Dialogue],
    validation: Sequence[Dialogue] | None,
    reply_role: str,
    settings: TrainSettings,
    declared: Policy | None = None,
) -> Prepared:
    """The arguments after `base` are those of `prepare`."""
    config = deepcopy(base.config)
    config.min_customers = settings.min_customers or config.min_customers
    groups = conversations([d for d in dialogues if any(examples_of(d, reply_role))])
    if validation is None:
        groups, validation = hold_out(groups, settings.seed)
    bank = base.case_bank
    if policy := bank.policy:
        phrases = settings.declared()
        _refuse_if_stored(phrases.private, bank)
        policy = policy.declaring(phrases)
    if policy and declared:
        policy = replace(policy, public=declared.public, private=declared.private)
    data = ingest(list(chain(*groups)), reply_role, config, held_out=validation, policy=policy)
    now = time.time()
    new = [entry._replace(added_at=now) for entry in data.entries]
    bank = bank.edited(_copies_in(bank, [d.original for d in data.new]), new, data.policy)
    if settings.retriever:
        bank = bank.indexed(indexer(settings.retriever, settings.encoder))
    bank.config = config

    words = [word for word in data.words if word not in base.vocabulary]
    known = sorted(base.vocabulary, key=base.vocabulary.__getitem__)
    tokenizer = build_tokenizer([*known, *words[: settings.recipe.max_vocabulary]])
    config.vocab_size = len(tokenizer)

    logger.info(
        f"Going on from {settings.start_from}, with {len(tokenizer) - len(known):,} new words"
    )
    items = _mixed_examples(data.new, [d.original for d in data.held_out], bank, settings.seed)
    held_out = validation_examples(data.held_out, bank)
    return Prepared(config, tokenizer, bank, items, held_out, data.new, data.held_out)


def _refuse_if_stored(phrases: Sequence[str], bank: CaseBank) -> None:
    find = Phrases().including(phrases).find
    count = sum(any(any(find(turn.content)) for turn in d.turns) for d in bank.dialogues)
    if count:
        raise InputError(
            f"{count:,} of the model's own conversations hold a --private phrase, and its weights "
            "cannot forget it. Train a new model on all the data, without --from."
        )


def _copies_in(bank: CaseBank, dialogues: Sequence[Dialogue]) -> set[int]:
    """The places of the bank's conversations that these are, or go on from."""
    batch = Batch(dialogues, bank.config.reply_role)
    return {n for n, entry in enumerate(bank.entries) if batch.holding(Identity.of(entry))}


def _mixed_examples(
    new: Sequence[IngestedDialogue], held_out: Sequence[Dialogue], bank: CaseBank, seed: int
) -> list[TrainingExample]:
    """Repeat the `new` dialogues, which are the bank's last, and mix in some older ones."""
    own, old_count = own_ranges(bank), len(bank.entries) - len(new)
    fresh = with_cases(new, own[old_count:], bank)
    wanted = max(_MIN_REPLAYED, _REPLAYED * _REPEATS * len(fresh))
    repeats = min(_MAX_REPEATS, wanted // (_REPLAYED * len(fresh)))
    unseen = _copies_in(bank, held_out)  # `cases add` may have brought them
    old = [place for place in range(old_count) if place not in unseen]
    places = [old[n] for n in some_places([len(bank.ranges[p]) for p in old], wanted, seed)]
    taught = [_for_replay(bank.entries[place]) for place in places]
    replayed = with_cases(taught, [own[place] for place in places], bank)
    logger.info(
        f"  {len(fresh):,} new examples, {repeats} times each, among {len(replayed):,} old ones"
    )
    return repeats * fresh + replayed


def _for_replay(entry: Entry) -> IngestedDialogue:
    """Mark a stored dialogue's blanks as private, so that they are learnt as its details were."""
    private = [Text.of(turn.content).blanks() for turn in entry.dialogue.turns]
    return IngestedDialogue(entry.dialogue, entry, private, entry.dialogue)
