"""Fits the model that gives each candidate its chance of being right."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

from ...assistant.choice import LATER, LATER_WEIGHT, WEIGHTS
from ...assistant.drafts import Drafting, Pool
from ...assistant.features import Features
from ...dialogue import Turn
from ...retrieval.sentences import Matches, Sentences
from ...text.sentences import split_sentences
from .minimise import minimise

_PULL, _PULL_ON_BIAS, _STEPS = 5.0, 0.1, 60
_LEAST_SAME_WORDS = 1 / 3


def were_said(drafting: Drafting, pool: Pool, reply: Turn) -> np.ndarray:
    """[M] from 0 to 1, whether the true, blanked `reply` begins as each candidate does."""
    truth = Sentences.of([split_sentences(reply.messages()[0])])
    messages = [candidate.sentences for candidate in pool.candidates]
    return Matches(messages, truth, drafting.bank.usage.idf).at_start()[:, 0]


def fit_choice(
    features: Sequence[Features],
    labels: Sequence[np.ndarray],
    earlier: Mapping[str, float] | None = None,
) -> dict[str, float]:
    """The weights, from each example's candidates and whether they `were_said`.

    A candidate that was said may only have been lucky, as often as any reply begins with it. That
    earns it nothing, so on data where nothing can be predicted, every chance falls.
    """
    fits = np.concatenate([its.fits for its in features])

    def column(parts: Sequence[np.ndarray]) -> Tensor:
        return torch.tensor(np.concatenate(parts)[fits], dtype=torch.float64)

    start = {name: (earlier or {}).get(name, weight) for name, weight in WEIGHTS.items()}
    if fits.sum() < 2:
        return start | {LATER: (earlier or {}).get(LATER, LATER_WEIGHT)}
    table = torch.stack([column([its.named[name] for its in features]) for name in WEIGHTS], 1)
    said, luck = column(labels), column([its.base_rate for its in features])
    # Features of one spread make the search well-conditioned, and the pull equal on each.
    is_bias = torch.tensor([name == "bias" for name in WEIGHTS])
    spread = torch.where(is_bias, 1, table.std(0) + 0.1)
    weights = torch.tensor(list(start.values())) * spread

    def chances() -> Tensor:
        return (table @ (weights / spread)).sigmoid()

    def losses() -> Iterator[Tensor]:
        yield binary_cross_entropy(luck + (1 - luck) * chances(), said, reduction="sum")

    minimise(losses, [weights], [torch.where(is_bias, _PULL_ON_BIAS, _PULL)], _STEPS)
    # An agent often does what a suggestion does, but in other words. The mean chance of those that
    # were said estimates how often they use the same (Elkan and Noto 2008, on learning from
    # positive labels alone). Only the likeliest suggestion gets the benefit of that doubt.
    same_words = (chances() @ said / said.sum().clamp(min=1)).clamp(min=_LEAST_SAME_WORDS).log()
    fitted = dict(zip(WEIGHTS, (weights / spread - is_bias * same_words).tolist(), strict=True))
    return {name: round(w, 3) for name, w in (fitted | {LATER: float(same_words)}).items()}
