"""Trains the reranker on a case bank. The paper gives no labels, so they come from the replies."""

import random
import time
from collections.abc import Iterator
from itertools import islice
from math import inf

import torch
from accelerate.utils import send_to_device
from torch.nn.functional import binary_cross_entropy_with_logits

from ..devices import default_device
from ..errors import InputError
from ..likeness import overlaps
from ..progress import progress_bar, say
from ..retrieval import CaseBank, Reranker
from ..retrieval.reranker import Pair
from ..retrieval.retriever import CONTEXT_TURNS
from ..retrieval.texts import looks_english
from .budget import rise_and_fall
from .lessons import own_ranges

AUTO, NONE = "auto", "none"
_ENGLISH_ENCODER, _MULTILINGUAL_ENCODER = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
_POSITIVES = 5  # of the 50 candidates: those whose replies are most like the true one
_EXAMPLES_PER_STEP = 8  # each gives a positive and a negative
_MAX_STEPS, _LEARNING_RATE = 12_500, 3e-5


def untrained_reranker(bank: CaseBank, encoder: str) -> Reranker:
    if not bank.config.num_cases:
        raise InputError("This model reads no similar cases, so a reranker has nothing to do.")
    if encoder == AUTO:
        is_english = looks_english([case.context(1) for case in bank.cases])
        encoder = _ENGLISH_ENCODER if is_english else _MULTILINGUAL_ENCODER
    return Reranker.load(encoder)


def train_reranker(
    bank: CaseBank,
    encoder: str = AUTO,
    max_minutes: float | None = None,
    max_steps: int | None = None,
    seed: int = 0,
) -> Reranker:
    """One pass over the bank's cases, or as much of it as the limits allow."""
    torch.manual_seed(seed)
    reranker = untrained_reranker(bank, encoder)
    device = default_device()
    model = reranker.model.to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    contrasts, count = (
        labelled_pairs(bank, seed),
        min(len(bank), _EXAMPLES_PER_STEP * (max_steps or _MAX_STEPS)),
    )
    bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    started, seconds = time.monotonic(), 60 * (max_minutes or inf)
    seen, progress = 0, 0.0
    with progress_bar(None, "Training the reranker", 100) as bar:
        while progress < 1 and (batch := list(islice(contrasts, _EXAMPLES_PER_STEP))):
            inputs = reranker.inputs([pair for contrast in batch for pair in contrast])
            with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
                logits = model(**send_to_device(inputs, device)).logits[:, 0].float()
            labels = torch.tensor([1.0, 0.0] * len(batch), device=device)
            binary_cross_entropy_with_logits(logits, labels).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            rate = rise_and_fall(progress, (seen + len(batch)) / count)
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * rate
            optimizer.step()
            optimizer.zero_grad()
            seen += len(batch)
            progress = min(1, max(seen / count, (time.monotonic() - started) / seconds))
            bar.update(int(100 * progress) - bar.n)
    if not seen:
        raise InputError("The bank has too few similar cases to train a reranker on.")
    say(f"Trained the reranker on {2 * seen:,} pairs.")
    model.eval()
    return reranker


def labelled_pairs(bank: CaseBank, seed: int) -> Iterator[tuple[Pair, Pair]]:
    """For each case, in random order, a candidate with a like reply and one with a less like."""
    dice = random.Random(seed)
    own = [
        ranges for ranges, cases in zip(own_ranges(bank), bank.ranges, strict=True) for _ in cases
    ]
    for number in dice.sample(range(len(bank)), len(bank)):
        example = bank.cases[number]
        context = example.context(CONTEXT_TURNS)
        [candidates] = bank.matches([context], Reranker.CANDIDATES, [own[number]])
        likeness = overlaps([case.reply.content for case in (example, *candidates)])[0, 1:]
        best = (-likeness).argsort(kind="stable")[: min(_POSITIVES, len(candidates) // 2)]
        worse = (likeness < likeness[best[-1]]).nonzero()[0] if len(best) else best
        if len(worse):
            positive, negative = (candidates[dice.choice(x.tolist())] for x in (best, worse))
            yield (context, positive), (context, negative)
