"""A model's replies to a corpus, beside the nearest past reply, which needs no training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch

from ..configuration import DialogConfig
from ..dataset_scripts import Corpus
from ..dialogue import Example, examples_of
from ..inputs import as_chat
from ..modeling import DialogModel
from ..retrieval.ingest import in_model_roles
from ..utils.progress import progress_bar

_BATCH_SIZE = 64


@dataclass
class Draft:
    example: Example
    nearest: str
    act: str | None  # the true one, if the model knows it
    reply: str
    samples: list[str]
    expected_act: str | None  # that the model would have chosen itself


def draft_replies(model: DialogModel, corpus: Corpus, samples: int = 1) -> list[Draft]:
    """Draft a reply to every example, in order, without any case from its own dialogue."""
    return drafts_of(model, examples_in(corpus, model.config), samples)


def examples_in(corpus: Corpus, config: DialogConfig) -> list[Example]:
    """All the corpus's examples, with its speakers renamed to the model's roles."""
    role = corpus.require_examples().reply_role
    dialogues = (in_model_roles(dialogue, role, config) for dialogue in corpus.dialogues)
    return [x for dialogue in dialogues for x in examples_of(dialogue, config.reply_role)]


def drafts_of(
    model: DialogModel,
    examples: Sequence[Example],
    samples: int = 1,
    *,
    give_acts: bool = True,
    rerank: bool = True,
) -> list[Draft]:
    dialogues = {id(example.dialogue): example.dialogue for example in examples}
    own = dict(zip(dialogues, model.current_bank().own_cases(dialogues.values()), strict=True))
    with_own = [(example, own[id(example.dialogue)]) for example in examples]
    left = iter(progress_bar(with_own, "Drafting replies", len(examples)))
    drafts: list[Draft] = []
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        while batch := list(islice(left, _BATCH_SIZE)):
            drafts += _drafts(model, batch, samples, give_acts, rerank)
    return drafts


def _drafts(
    model: DialogModel,
    batch: list[tuple[Example, list[range]]],
    count: int,
    give_acts: bool,
    rerank: bool,
) -> Iterator[Draft]:
    config, bank = model.config, model.case_bank
    contexts = [example.context(config.max_turns) for example, _ in batch]
    chats, own = [as_chat(context, config) for context in contexts], [own for _, own in batch]
    found = bank.search(contexts, config.num_cases, own, rerank)
    starts_with_best = config.num_cases and not (rerank and bank.reranker)
    best = found if starts_with_best else bank.matches(contexts, 1, own)
    nearest = [row[0].reply.content if row else "" for row in best]
    cases = [[as_chat(case.turns(config.case_turns), config) for case in row] for row in found]
    acts = [example.reply.act if example.reply.act in config.acts else None for example, _ in batch]

    options: dict[str, Any] = {"cases": cases, "dialog_act": acts if give_acts else None}
    replies = samples = model.reply(chats, **options)
    if count > 1:  # as in the HRG paper: draws of z, or else beams
        beams = 1 if config.has_latent else count
        samples = model.reply(chats, **options, num_return_sequences=count, num_beams=beams)
    expected = model.predict_acts(chats) if config.follows_acts else [None] * len(chats)
    for n, (example, _) in enumerate(batch):
        its_samples = samples[n * count : (n + 1) * count]
        yield Draft(example, nearest[n], acts[n], replies[n], its_samples, expected[n])
