"""Fits the attention and the gate of each way to copy from cases, by the replies' likelihood."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ...dialogue import Example
from ...evaluation.drafting import prompt_of
from ...generation.suffixes import SuffixLookup
from ...inputs.batching import padded
from ...inputs.targets import ids_of_reply
from ...inputs.typed import WordTable
from ...modeling import CCNModel
from ...modeling.copy.aligned import Alignment, CaseCopy
from ...modeling.layers.masking import LOG_ZERO
from .minimise import minimise

_FOR_STANDARDISING, _STEPS = 200, 20
_PULL = 2.0  # as much as this many words


class _Problem(NamedTuple):
    alignment: Alignment
    targets: Tensor  # [1, S, 1] in its vocabulary
    own: Tensor  # [1, S, 1] their probabilities without this copy


@torch.no_grad()
def fit_gate(model: CCNModel, examples: Sequence[tuple[Example, list[range]]]) -> None:
    copy, bank, config = model.aligned_copy, model.case_bank, model.config
    sample = bank.cases[:: max(1, len(bank) // _FOR_STANDARDISING)]
    states = torch.cat(model.read_cases([tuple(case.turns(config.case_turns)) for case in sample]))
    copy.centre.copy_(states.mean(0))
    copy.spread.copy_(states.std(0) + 1e-3)

    aligned, lookups = [], []
    for example, own in examples:
        [prompt] = model.encode_prompts([prompt_of(example, config)], excluded=[own], rerank=False)
        first, state = model.start([prompt])
        words = ids_of_reply(example.reply.content, prompt, config)
        ids = padded([words]).to(first.device)
        aligned.append((model.align(torch.cat([first, ids[:, :-1]], 1), state)[0], ids))
        assert prompt.neighbours
        lookup = SuffixLookup(prompt.neighbours, WordTable(model.word_index, prompt.vocabulary))
        lookups.append([lookup(words[:count]) for count in range(len(words))])
    _fit(copy, [_problem(*pair) for pair in aligned])

    problems = []
    for (alignment, ids), steps in zip(aligned, lookups, strict=True):
        found, lengths, log_weights = (
            pad_sequence([*column, column[0].new_full([1], value)], True, value)[None, :-1].to(
                ids.device
            )
            for column, value in zip(zip(*steps, strict=True), (0, 0, LOG_ZERO), strict=True)
        )
        own = copy(*alignment).mixed_with(alignment.own)
        problems.append(_problem(Alignment.by_suffix(found, lengths, log_weights, own), ids))
    _fit(model.suffix_copy, problems)


def _problem(full: Alignment, targets: Tensor) -> _Problem:
    """In a small vocabulary: the words to copy, and the likeliest word for all the others."""
    width, targets = full.own.shape[2], targets[..., None]
    own = full.own.gather(2, targets.clamp(max=width - 1)) * (targets < width)
    words, ids = full.ids.unique(return_inverse=True)
    small = torch.cat([full.own[..., words], full.own.amax(2, keepdim=True)], 2)
    places = torch.searchsorted(words, targets)
    places = places.where(words[places.clamp(max=len(words) - 1)] == targets, len(words))
    return _Problem(full._replace(ids=ids, own=small), places, own)


def _fit(copy: CaseCopy, problems: Sequence[_Problem]) -> None:
    def losses() -> Iterator[Tensor]:
        for alignment, targets, own in problems:
            beta, _, probs = copy(*alignment)
            yield -(own.lerp(probs.gather(2, targets), beta) + 1e-7).log().sum()

    minimise(losses, copy.fitted(), [_PULL] * 3, _STEPS)
