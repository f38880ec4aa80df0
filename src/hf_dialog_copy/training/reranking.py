"""Trains the reranker on a case bank. The paper gives no labels, so they come from the replies."""

import random
from collections.abc import Iterator
from itertools import islice
from math import ceil
from tempfile import TemporaryDirectory
from typing import Any

import torch
from datasets import Dataset
from transformers import PrinterCallback

from ..retrieval import CaseBank, Reranker
from ..retrieval.reranker import MAX_TOKENS, Pair, pair_texts
from ..retrieval.retriever import CONTEXT_TURNS
from ..retrieval.texts import looks_english
from ..text.similarity import overlaps
from ..utils.devices import NO_HUB_KERNELS
from ..utils.errors import InputError, failure_named
from ..utils.progress import logger
from .arguments import common_arguments
from .budget import Budget
from .settings import TrainSettings
from .similar_cases import own_ranges

AUTO, NONE = "auto", "none"
_ENGLISH_ENCODER, _MULTILINGUAL_ENCODER = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
_POSITIVES = 5  # of the 50 candidates: those whose replies are most like the true one
_BATCH_SIZE = 16  # pairs. Each case gives a positive and a negative
_MAX_STEPS, _MAX_STEPS_A_MINUTE, _LEARNING_RATE = 12_500, 1000, 3e-5


def reranker_to_train(bank: CaseBank, settings: TrainSettings) -> str | None:
    """The encoder that these settings ask for. It is loaded once now, to fail before training."""
    encoder = settings.reranker or (
        AUTO if settings.recipe.reranker and bank.config.num_cases else None
    )
    if encoder == NONE:
        bank.reranker = None
    elif encoder:
        _cross_encoder(bank, encoder)
        return encoder
    return None


def _cross_encoder(bank: CaseBank, encoder: str) -> Any:
    from sentence_transformers import CrossEncoder  # it takes seconds to import

    if not bank.config.num_cases:
        raise InputError("This model reads no similar cases, so a reranker has nothing to do.")
    if encoder == AUTO:
        is_english = looks_english([case.context(1) for case in bank.cases])
        encoder = _ENGLISH_ENCODER if is_english else _MULTILINGUAL_ENCODER
    options = {"ignore_mismatched_sizes": True, "dtype": torch.float32, **NO_HUB_KERNELS}
    with failure_named(f"load the encoder {encoder}"):
        return CrossEncoder(
            encoder, num_labels=1, max_length=MAX_TOKENS, model_kwargs=options, device="cpu"
        )


def train_reranker(
    bank: CaseBank,
    encoder: str = AUTO,
    max_minutes: float | None = None,
    max_steps: int | None = None,
    seed: int = 0,
) -> Reranker:
    """One pass over the bank's cases, or as much of it as the limits allow."""
    from sentence_transformers import CrossEncoderTrainer, CrossEncoderTrainingArguments

    torch.manual_seed(seed)
    model = _cross_encoder(bank, encoder)
    steps = max_steps or _MAX_STEPS
    if max_minutes:  # pairs that there is no time to learn are not worth labelling
        steps = min(steps, ceil(_MAX_STEPS_A_MINUTE * max_minutes))
    rows = [
        dict(zip(("context", "case", "label"), (*pair_texts(pair), label), strict=True))
        for pairs in islice(labelled_pairs(bank, seed), steps * _BATCH_SIZE // 2)
        for pair, label in zip(pairs, (1.0, 0.0), strict=True)
    ]
    if not rows:
        raise InputError("The bank has too few similar cases to train a reranker on.")
    with TemporaryDirectory() as unused:
        args = CrossEncoderTrainingArguments(
            unused,
            learning_rate=_LEARNING_RATE,
            save_strategy="no",
            **common_arguments(seed),
        )
        args.per_device_train_batch_size = min(_BATCH_SIZE, len(rows) // args.world_size or 1)
        args.max_steps = steps = ceil(len(rows) / (_BATCH_SIZE * args.world_size))
        budget = Budget(steps, max_minutes, steps)
        trainer = CrossEncoderTrainer(model, args, Dataset.from_list(rows), callbacks=[budget])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    logger.info(f"Trained the reranker for {trainer.state.global_step:,} steps.")
    return Reranker(model.model.eval(), model.tokenizer)


def labelled_pairs(bank: CaseBank, seed: int) -> Iterator[tuple[Pair, Pair]]:
    """For each case, in random order, a positive and a negative candidate, by their replies."""
    rng = random.Random(seed)
    own = [
        ranges for ranges, cases in zip(own_ranges(bank), bank.ranges, strict=True) for _ in cases
    ]
    for number in rng.sample(range(len(bank)), len(bank)):
        example = bank.cases[number]
        context = example.context(CONTEXT_TURNS)
        [candidates] = bank.matches([context], Reranker.CANDIDATES, [own[number]])
        likeness = overlaps([case.reply.content for case in (example, *candidates)])[0, 1:]
        best = (-likeness).argsort(kind="stable")[: min(_POSITIVES, len(candidates) // 2)]
        worse = (likeness < likeness[best[-1]]).nonzero()[0] if len(best) else best
        if len(worse):
            positive, negative = (candidates[rng.choice(x.tolist())] for x in (best, worse))
            yield (context, positive), (context, negative)
