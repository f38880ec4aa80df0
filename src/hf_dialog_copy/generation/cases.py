"""Finds the cases that a model reads for a conversation."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ..configuration import DialogConfig
from ..dialogue import Example, Turn
from ..inputs import Prompt, encode_prompt, read_chat
from ..retrieval import CaseBank
from ..retrieval.ranking import Neighbours, neighbours_of
from ..retrieval.retriever import Context, Excluded
from ..text import Blank
from ..utils.errors import InputError
from ..utils.progress import progress_bar

_BATCH_SIZE = 128
_LEAST_SHARE_BEGUN = 0.15


@torch.no_grad()
def first_states(model: Any, contexts: Sequence[Context]) -> np.ndarray:
    """[contexts, H] the decoder's state before the first word of each reply."""
    starts, states = range(0, len(contexts), _BATCH_SIZE), []
    for start in progress_bar(starts, "Reading cases", len(starts), wanted=len(starts) > 50):
        prompts = [
            encode_prompt(Prompt(list(context)), [], model.vocabulary, model.config)
            for context in contexts[start : start + _BATCH_SIZE]
        ]
        ids = torch.tensor([prompt.decoder_ids for prompt in prompts], device=model.device)
        states.append(model.decoder_states(prompts, ids)[:, 0].float().cpu())
    return torch.cat(states).numpy()


def add_states(model: Any, bank: CaseBank, anew: bool = False) -> None:
    """Supply the states that the bank's views lack since an edit or, `anew`, all of them."""
    views = bank.views if anew else vars(bank).get("views")
    if views and (anew or views.states is not None):
        known: list[Any] = [] if anew else [views.states]
        if cases := bank.cases[sum(map(len, known)) :]:
            new = first_states(model, [case.context(model.config.max_turns) for case in cases])
            bank.views = replace(views, states=np.concatenate([*known, new.astype(np.float16)]))


def find_neighbours(
    model: Any,
    bank: CaseBank,
    contexts: Sequence[Context],
    excluded: Sequence[Excluded] | None,
    rerank: bool,
) -> list[Neighbours]:
    contexts = [context[-model.config.max_turns :] for context in contexts]
    states = [None] * len(contexts) if bank.views.states is None else first_states(model, contexts)
    return [
        neighbours_of(bank, context, state, its, rerank)
        for context, state, its in zip(
            contexts, states, excluded or [()] * len(contexts), strict=True
        )
    ]


def distinct_cases(
    neighbours: Neighbours, count: int | None, whole: bool = False, begun: str = ""
) -> tuple[list[Example], list[float]]:
    """The best case of each different reply, with the weight of all that gave it.

    Args:
        whole: Leave out replies with a word omitted. Copying across the gap makes broken text.
        begun: Leave out replies that do not begin so.
    """
    best: dict[str, Example] = {}
    weights: dict[str, float] = defaultdict(float)
    for case, weight in zip(neighbours.cases, neighbours.weights.tolist(), strict=True):
        if case.reply.content.startswith(begun) and not (
            whole and Blank.OMITTED.strip() in case.reply.content
        ):
            best.setdefault(case.reply.content, case)
            weights[case.reply.content] += weight
    if begun and sum(weights.values()) < _LEAST_SHARE_BEGUN:
        return [], []  # a stray case or two would get all the weight, and look certain
    replies = sorted(weights, key=lambda reply: -weights[reply])[:count]
    total = sum(map(weights.__getitem__, replies))
    return [best[reply] for reply in replies], [weights[reply] / total for reply in replies]


def read_cases(given: Any, count: int, config: DialogConfig) -> list[list[list[Turn]]]:
    """A caller's own cases, for all `count` conversations or for each."""
    if any(given) and config.num_cases == 0:
        raise InputError("This model was trained with no cases and cannot read any.")
    if not given or (given[0] and isinstance(given[0][0], Mapping)):
        given = [given] * count
    if len(given) != count:
        raise InputError(f"Got {len(given)} lists of cases for {count} conversations.")
    return [[read_chat(chat, config) for chat in row] for row in given]
