"""Fits the weights of the ranking features, so that the cases found hold the true reply's words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...dialogue import Example
from ...generation.cases import first_states
from ...modeling import DialogModel
from ...retrieval import CaseBank
from ...retrieval.ranking import WEIGHTS, Sender, best_of, features_of, scores_of
from ...text.similarity import ngrams_of
from .minimise import minimise

_CANDIDATES, _ROUNDS, _STEPS = 200, 2, 20
_SMOOTHING = 0.2  # the share of the whole bank's n-grams in the prediction
_BACKGROUND_REPLIES = 5000
_PULL = 1.0  # as much as this many examples


class _Problem(NamedTuple):
    features: Tensor  # [candidates, features]
    shares: Tensor  # [the true reply's n-grams, candidates] of each candidate's n-grams
    background: Tensor  # [n-grams] their shares in the bank


def fit_ranking(
    model: DialogModel, examples: Sequence[tuple[Example, list[range]]]
) -> dict[str, float]:
    """The weighted candidates make a bag of n-grams, under which the true reply is to be likely."""
    bank, start = model.case_bank, WEIGHTS | (model.config.ranking or {})
    fitted = start
    contexts = [example.context(model.config.max_turns) for example, _ in examples]
    situations = first_states(model, contexts)
    sample = bank.cases[:: max(1, len(bank) // _BACKGROUND_REPLIES)]
    counts = Counter(
        ngram for case in sample for ngram in ngrams_of(case.reply.content)[0].tolist()
    )

    def problems() -> Iterator[_Problem]:
        for (example, own), context, seen in zip(examples, contexts, situations, strict=True):
            features = features_of(bank, context, seen, Sender.of(example.reply), own, False)
            best = best_of(scores_of(features, fitted, own), _CANDIDATES)
            columns = [features[n][best] if n in features else np.zeros(len(best)) for n in WEIGHTS]
            if len(best) > 1:
                table = torch.tensor(np.stack(columns, 1), dtype=torch.float32)
                yield _Problem(table, *_shares(example, best, bank, counts))

    for _ in range(_ROUNDS):  # the second sees the candidates that the first one's weights find
        if found := list(problems()):
            fitted = dict(zip(WEIGHTS, _fit(found, start), strict=True))
    return fitted


def _shares(
    example: Example, best: np.ndarray, bank: CaseBank, counts: Counter[int]
) -> tuple[Tensor, Tensor]:
    truth = np.sort(ngrams_of(example.reply.content)[0])
    rows = [ngrams_of(bank.cases[number].reply.content)[0] for number in best]
    lengths, ngrams = np.array(list(map(len, rows))), np.concatenate(rows)
    owners, places = (
        np.arange(len(rows)).repeat(lengths),
        truth.searchsorted(ngrams).clip(max=len(truth) - 1),
    )
    is_true, shares = truth[places] == ngrams, np.zeros((len(truth), len(rows)), np.float32)
    shares[places[is_true], owners[is_true]] = 1 / lengths[owners[is_true]]
    background = torch.tensor([counts[ngram] + 0.5 for ngram in truth.tolist()]) / counts.total()
    return torch.from_numpy(shares), background


def _fit(problems: list[_Problem], start: dict[str, float]) -> list[float]:
    # Features of one spread make the search well-conditioned, and the pull equal on each.
    spread = torch.stack([problem.features.var(0) for problem in problems]).mean(0).sqrt() + 0.02
    weights = torch.tensor(list(start.values())) * spread

    def losses() -> Iterator[Tensor]:
        terms = []
        for features, shares, background in problems:
            predicted = shares @ (features @ (weights / spread)).softmax(0)
            terms.append(-predicted.lerp(background, _SMOOTHING).log().mean())
        yield torch.stack(terms).sum()

    minimise(losses, [weights], [_PULL], _STEPS)
    return [round(weight, 3) for weight in (weights / spread).tolist()]
