"""Fits aligned copy's attention and gate, by the likelihood of the validation replies."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from ...dialogue import Example
from ...inputs import Prompt
from ...inputs.batching import padded
from ...inputs.targets import ids_of_reply
from ...modeling import CCNModel
from ...modeling.ccn.model import AlignedState, Alignment
from .minimise import minimise

_FOR_STANDARDISING, _STEPS = 200, 25
_PULL = 2.0  # as much as this many words


@torch.no_grad()
def fit_gate(model: CCNModel, examples: Sequence[tuple[Example, list[range]]]) -> None:
    copy, cases, config = model.aligned_copy, model.case_bank.cases, model.config
    sample = cases[:: max(1, len(cases) // _FOR_STANDARDISING)]
    states = torch.cat(model.read_cases([tuple(case.turns(config.case_turns)) for case in sample]))
    copy.centre.copy_(states.mean(0))
    copy.spread.copy_(states.std(0) + 1e-3)

    problems = [_problem(model, example, own) for example, own in examples]

    def losses() -> Iterator[Tensor]:
        for alignment, targets, own in problems:
            beta, _, probs = copy(*alignment)
            copied = probs.gather(2, targets[..., None]) * (targets[..., None] < probs.shape[2] - 1)
            yield -(own.lerp(copied, beta) + 1e-7).log().sum()

    minimise(losses, copy.fitted(), [_PULL] * 3, _STEPS)


def _problem(
    model: CCNModel, example: Example, own: list[range]
) -> tuple[Alignment, Tensor, Tensor]:
    """An alignment over a small vocabulary, the targets [1, S] in it, and the network's [1, S, 1].

    That vocabulary is the cases' words, and the network's likeliest word for all the others.
    """
    context = list(example.context(model.config.max_turns))
    [prompt] = model.encode_prompts([Prompt(context)], excluded=[own], rerank=False)
    first, state = model.start([prompt])
    assert isinstance(state, AlignedState)
    ids = padded([ids_of_reply(example.reply.content, prompt, model.config)]).to(first.device)
    full = model.align(torch.cat([first, ids[:, :-1]], 1), state)[0]
    width = full.own.shape[2]
    of_targets = full.own.gather(2, ids.clamp(max=width - 1)[..., None]) * (ids[..., None] < width)

    words, places = full.ids.unique(return_inverse=True)
    small = torch.cat([full.own[..., words], full.own.amax(2, keepdim=True)], 2)
    targets = torch.searchsorted(words, ids)
    targets = targets.where(words[targets.clamp(max=len(words) - 1)] == ids, len(words))
    # Id 0 is padding, so the words are counted from 1.
    small = torch.nn.functional.pad(small, (1, 0))
    return full._replace(ids=(places + 1) * (full.ids != 0), own=small), targets + 1, of_targets
