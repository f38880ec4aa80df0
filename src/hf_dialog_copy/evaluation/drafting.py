"""A model's replies to a corpus, beside the nearest past reply, which needs no training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import torch

from ..assistant import Suggestion
from ..assistant.drafts import Drafting
from ..configuration import DialogConfig
from ..dataset_scripts import Corpus
from ..dialogue import Example, examples_of
from ..inputs import Prompt, as_chat
from ..modeling import DialogModel
from ..retrieval import CaseBank
from ..retrieval.ranking import Sender
from ..store.ingest import in_model_roles
from ..utils.precision import generation_precision
from ..utils.progress import progress_bar

_BATCH_SIZE, _SUGGESTIONS = 64, 3


@dataclass
class Draft:
    example: Example
    own: list[range]  # the bank's cases from its own dialogue, which it was not shown
    nearest: str
    act: str | None  # the true one, if the model knows it
    reply: str
    samples: list[str]
    expected_act: str | None  # that the model would have chosen itself
    suggestions: list[Suggestion]  # of which `reply` is the first, unless it was just decoded


def draft_replies(
    model: DialogModel,
    corpus: Corpus,
    samples: int = 1,
    give_acts: bool = False,
    decoded: bool = False,
) -> list[Draft]:
    """Draft a reply to every example, in order, without any case from its own dialogue."""
    examples = examples_in(corpus, model.config)
    return drafts_of(model, examples, samples, give_acts=give_acts or None, choose=not decoded)


def examples_in(corpus: Corpus, config: DialogConfig) -> list[Example]:
    """All the corpus's examples, with its speakers renamed to the model's roles."""
    role = corpus.require_examples().reply_role
    dialogues = (in_model_roles(dialogue, role, config) for dialogue in corpus.dialogues)
    return [x for dialogue in dialogues for x in examples_of(dialogue, config.reply_role)]


def prompt_of(example: Example, config: DialogConfig) -> Prompt:
    """With the reply's agent and time, as the page would give them."""
    return Prompt(list(example.context(config.max_turns)), sender=Sender.of(example.reply))


def own_cases_of(examples: Sequence[Example], bank: CaseBank) -> list[list[range]]:
    dialogues = {id(example.dialogue): example.dialogue for example in examples}
    own = dict(zip(dialogues, bank.own_cases(dialogues.values()), strict=True))
    return [own[id(example.dialogue)] for example in examples]


def drafts_of(
    model: DialogModel,
    examples: Sequence[Example],
    samples: int = 1,
    *,
    give_acts: bool | None = None,
    rerank: bool = True,
    choose: bool = True,
) -> list[Draft]:
    """Without `choose`, or without cases to choose among, each reply is decoded once.

    Args:
        give_acts: Ask for each true reply's act. By default only the HRG paper's models are asked.
    """
    own = own_cases_of(examples, model.current_bank())
    give_acts = model.config.follows_acts if give_acts is None else give_acts
    batches = iter(zip(examples, own, strict=True))
    drafts: list[Draft] = []
    with (
        torch.random.fork_rng(devices=[]),
        progress_bar(None, "Drafting replies", len(examples)) as bar,
    ):
        torch.default_generator.manual_seed(0)
        while batch := list(islice(batches, _BATCH_SIZE)):
            drafts += _drafts(model, batch, samples, give_acts, rerank, choose)
            bar.update(len(batch))
    return drafts


def _drafts(
    model: DialogModel,
    batch: list[tuple[Example, list[range]]],
    count: int,
    give_acts: bool,
    rerank: bool,
    choose: bool,
) -> Iterator[Draft]:
    config, bank = model.config, model.case_bank
    contexts = [example.context(config.max_turns) for example, _ in batch]
    chats, own = [as_chat(context, config) for context in contexts], [own for _, own in batch]
    nearest = [row[0].reply.content if row else "" for row in bank.matches(contexts, 1, own)]
    is_judged = give_acts or config.follows_acts
    acts = [x.reply.act if is_judged and x.reply.act in config.acts else None for x, _ in batch]
    asked = acts if give_acts else [None] * len(acts)

    options: dict[str, Any] = {"excluded": own, "rerank": rerank, "dialog_act": asked}
    if choose and config.num_cases:
        found = list(
            map(partial(_suggestions, model, rerank=rerank), (x for x, _ in batch), asked, own)
        )
        replies = samples = [suggestions[0].reply for suggestions in found]
    else:
        found = [[]] * len(chats)
        replies = samples = model.decode_chats(chats, **options)
    if count > 1:  # as in the HRG paper: draws of z, or else beams
        beams = 1 if config.has_latent else count
        samples = model.decode_chats(chats, **options, num_return_sequences=count, num_beams=beams)
    expected = model.predict_acts(chats) if any(acts) else [None] * len(chats)
    for n, (example, _) in enumerate(batch):
        its = samples[n * count : (n + 1) * count]
        yield Draft(example, own[n], nearest[n], acts[n], replies[n], its, expected[n], found[n])


@torch.inference_mode()
def _suggestions(
    model: DialogModel, example: Example, act: str | None, own: list[range], rerank: bool
) -> list[Suggestion]:
    prompt = prompt_of(example, model.config)
    with generation_precision(model.device):
        drafting = Drafting(model, prompt, act, own, rerank)
        return drafting.suggestions(as_chat(prompt.turns, model.config), _SUGGESTIONS).suggestions
