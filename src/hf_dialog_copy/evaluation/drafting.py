"""A model's replies to a corpus, beside the nearest past reply, which needs no training."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch

from ..dataset_scripts import Corpus
from ..dialogue import Example, Turn, examples_of
from ..generation import as_chat
from ..modeling import DialogModel
from ..progress import progress_bar

_BATCH_SIZE = 64


@dataclass
class Draft:
    example: Example
    nearest: str
    act: str | None  # that was asked for: the true one, if the model knows it
    reply: str
    samples: list[str]
    expected_act: str | None  # that the model would have chosen itself


def draft_replies(model: DialogModel, corpus: Corpus, samples: int = 1) -> list[Draft]:
    """A draft for every example, in order. None gets a case from its own dialogue."""
    dialogues = corpus.require_examples().dialogues
    examples = [
        (example, own)
        for dialogue, own in zip(dialogues, model.case_bank.own_cases(dialogues), strict=True)
        for example in examples_of(dialogue, corpus.reply_role)
    ]
    left = iter(progress_bar(examples, "Drafting replies", len(examples)))
    drafts: list[Draft] = []
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        while batch := list(islice(left, _BATCH_SIZE)):
            drafts += _drafts(model, batch, corpus.reply_role, samples)
    return drafts


def _drafts(
    model: DialogModel, batch: list[tuple[Example, list[range]]], reply_role: str, count: int
) -> Iterator[Draft]:
    config = model.config

    def in_model_roles(turn: Turn) -> Turn:
        return turn._replace(role=config.reply_role) if turn.role == reply_role else turn

    chats, cases, nearest = [], [], []
    for example, own in batch:
        context = list(map(in_model_roles, example.context(config.max_turns)))
        found = model.case_bank.search(context, max(1, config.num_cases), own)
        nearest.append(found[0].reply.content if found else "")
        chats.append(as_chat(context, config))
        cases.append(
            [as_chat(c.turns(config.case_turns), config) for c in found[: config.num_cases]]
        )
    acts = [example.reply.act if example.reply.act in config.acts else None for example, _ in batch]

    options: dict[str, Any] = {"cases": cases, "dialog_act": acts}
    replies = samples = model.reply(chats, **options)
    if count > 1:  # as in the HRG paper: draws of z, or else beams
        beams = 1 if config.has_latent else count
        samples = model.reply(chats, **options, num_return_sequences=count, num_beams=beams)
    expected = model.predict_acts(chats) if config.acts else [None] * len(chats)
    for n, (example, _) in enumerate(batch):
        its_samples = samples[n * count : (n + 1) * count]
        yield Draft(example, nearest[n], acts[n], replies[n], its_samples, expected[n])
