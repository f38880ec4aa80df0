"""Finds the cases that a model reads for a conversation."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ..configuration import DialogConfig
from ..dialogue import Example, Turn
from ..inputs import Prompt, encode_prompt, read_chat
from ..retrieval import CaseBank
from ..retrieval.ranking import Neighbours, Situation, neighbours_of
from ..retrieval.retriever import Context, Excluded
from ..store.arrays import Arrays
from ..utils.errors import InputError
from ..utils.progress import progress_bar
from .decoder import Decoder

_BATCH_SIZE = 128


@torch.no_grad()
def first_states(model: Decoder, contexts: Sequence[Context]) -> list[Situation]:
    """How the model sees each conversation before the first word of its reply."""
    starts, found = range(0, len(contexts), _BATCH_SIZE), list[Situation]()
    for start in progress_bar(starts, "Reading cases", len(starts), wanted=len(starts) > 50):
        prompts = [
            encode_prompt(Prompt(list(context)), [], model.vocabulary, model.config)
            for context in contexts[start : start + _BATCH_SIZE]
        ]
        ids = torch.tensor([prompt.decoder_ids for prompt in prompts], device=model.device)
        states, acts = model.decoder_states(prompts, ids)
        each = [None] * len(prompts) if acts is None else list(acts.cpu().numpy())
        found += map(Situation, states[:, 0].float().cpu().numpy(), each)
    return found


def states_of(model: Decoder, cases: Sequence[Example]) -> Arrays:
    """The model's own view of each case: its state before the reply, and the reply's act."""
    seen = first_states(model, [case.context(model.config.max_turns) for case in cases])
    states = np.stack([situation.state for situation in seen]).astype(np.float16)
    return {"states": states} | ({"acts": _acts_of(model, cases)} if model.config.acts else {})


def add_states(model: Decoder, bank: CaseBank) -> None:
    """Read all the bank's cases with the weights as they are now."""
    if model.config.num_cases and bank.cases:
        bank.views = bank.views.with_cases(bank.views.arrays | states_of(model, bank.cases))


def _acts_of(model: Decoder, cases: Sequence[Example]) -> np.ndarray:
    """A reply without a label has the act that the model sees in it."""
    numbers = {act: n for n, act in enumerate(model.config.acts)}
    acts = np.array([numbers.get(case.reply.act or "", -1) for case in cases], np.int16)
    unlabelled = np.flatnonzero(acts < 0)
    for batch in np.split(unlabelled, range(_BATCH_SIZE, len(unlabelled), _BATCH_SIZE)):
        acts[batch] = model.acts_seen_in([cases[n].reply.content for n in batch])
    return acts


def find_neighbours(
    model: Decoder,
    bank: CaseBank,
    prompts: Sequence[Prompt],
    excluded: Sequence[Excluded] | None,
    rerank: bool,
    acts: Sequence[int | None],
) -> list[Neighbours]:
    contexts = [prompt.turns[-model.config.max_turns :] for prompt in prompts]
    seen = [None] * len(contexts) if bank.views.states is None else first_states(model, contexts)
    rows = zip(contexts, seen, excluded or [()] * len(contexts), acts, prompts, strict=True)
    return [
        neighbours_of(bank, context, its, own, rerank, act, prompt.sender)
        for context, its, own, act, prompt in rows
    ]


def distinct_cases(
    neighbours: Neighbours,
    count: int | None,
    part_of: Callable[[str], str] = str,
) -> tuple[list[Example], list[float]]:
    """The best case of each different reply, with the weight of all that gave it.

    Args:
        part_of: Gives the part of a reply that counts. A case's weight shrinks with it.
    """
    best: dict[str, Example] = {}
    weights: dict[str, float] = defaultdict(float)
    for case, weight in zip(neighbours.cases, neighbours.weights.tolist(), strict=True):
        if reply := part_of(case.reply.content):
            best.setdefault(reply, case)
            weights[reply] += weight * len(reply) / len(case.reply.content)
    replies = sorted(weights, key=lambda reply: -weights[reply])[:count]
    total = sum(map(weights.__getitem__, replies))
    return [best[reply] for reply in replies], [weights[reply] / total for reply in replies]


def turns_read(case: Example, config: DialogConfig, part_of: Callable[[str], str]) -> list[Turn]:
    reply = case.reply._replace(content=part_of(case.reply.content))
    return [*case.context(config.case_turns), reply]


def read_cases(given: Any, count: int, config: DialogConfig) -> list[list[list[Turn]]]:
    """A caller's own cases, for all `count` conversations or for each."""
    if any(given) and config.num_cases == 0:
        raise InputError("This model was trained with no cases and cannot read any.")
    if not given or (given[0] and isinstance(given[0][0], Mapping)):
        given = [given] * count
    if len(given) != count:
        raise InputError(f"Got {len(given)} lists of cases for {count} conversations.")
    return [[read_chat(chat, config) for chat in row] for row in given]
