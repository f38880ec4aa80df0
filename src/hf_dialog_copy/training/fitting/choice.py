"""Fits the choice among candidates, and calibrates confidence against the true replies."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import torch

from ...assistant.candidates import Pool
from ...assistant.choice import Choice
from ...assistant.drafts import Drafting
from ...dialogue import Example
from ...inputs import as_chat
from ...modeling import DialogModel
from ...text.similarity import overlaps
from ...utils.precision import generation_precision
from ...utils.progress import progress_bar

_SAMPLE_SHARES, _MARGINS = (0.0, 0.2, 0.4, 0.6, 0.8), (-0.05, -0.02, 0.01, 0.04)
_NOISE = 0.5  # in overlap summed over the examples: what a setting must gain on the default
# In mean overlap: what samples must gain to be worth their time, and drafts to be preferred to
# replies that a person wrote.
_COST_OF_SAMPLING, _COST_OF_DRAFTS = 0.006, 0.006
_PULL = 0.2
# At least this share of first suggestions is reliable, unless that would take in hopeless ones.
_RELIABLE_SHARE, _HOPELESS, _GOOD = 0.36, 0.02, 0.2
_UNFAMILIAR_SHARE, _FAMILIAR = 0.15, 0.8


@torch.inference_mode()
def fit_choice(
    model: DialogModel, examples: Sequence[tuple[Example, list[range]]]
) -> tuple[Choice, list[str]]:
    """The settings, and each example's first suggestion under them."""
    config, pools, familiarities, truths = model.config, [], [], []
    for example, own in progress_bar(examples, "Drafting replies", len(examples)):
        with generation_precision(model.device):
            drafting = Drafting(
                model, as_chat(example.context(config.max_turns), config), None, own, False
            )
            pools.append(pool := drafting.pool(1))
        familiarities.append(drafting.familiarity)
        texts = [candidate.text for candidate in pool.candidates]
        truths.append(overlaps(texts, [example.reply.content], blanks_match=False)[:, 0])
    choice = _calibrated(_best_choice(pools, truths), pools, truths, np.array(familiarities))
    return choice, [pool.candidates[choice.first(pool)].text for pool in pools]


def _best_choice(pools: list[Pool], truths: list[np.ndarray]) -> Choice:
    def gain(choice: Choice) -> float:
        total = sum(truth[choice.first(pool)] for pool, truth in zip(pools, truths, strict=True))
        cost = _COST_OF_SAMPLING * (choice.sample_share > 0) + _COST_OF_DRAFTS * (choice.margin < 0)
        return total - cost * len(pools) + _NOISE * (choice == Choice())

    return max((Choice(*settings) for settings in product(_SAMPLE_SHARES, _MARGINS)), key=gain)


def _calibrated(
    choice: Choice, pools: list[Pool], truths: list[np.ndarray], familiarities: np.ndarray
) -> Choice:
    firsts = list(map(choice.first, pools))
    agreements = [choice.agreements(pool)[n] for pool, n in zip(pools, firsts, strict=True)]
    inputs = np.column_stack([agreements, familiarities, np.ones(len(pools))])
    prior = np.array([choice.slope, choice.by_familiarity, choice.intercept])
    misses = np.array([truth[n] for truth, n in zip(truths, firsts, strict=True)]) - inputs @ prior
    line = prior + np.linalg.solve(inputs.T @ inputs + _PULL * np.eye(3), inputs.T @ misses)

    least_familiarity = min(_FAMILIAR, np.quantile(familiarities, _UNFAMILIAR_SHARE))
    texts = (pool.candidates[n].text for pool, n in zip(pools, firsts, strict=True))
    trust = list(map(choice.trust, pools, texts, inputs @ line))
    least_trust = np.quantile(
        trust * (familiarities >= least_familiarity), 1 - _RELIABLE_SHARE
    ).clip(_HOPELESS, _GOOD)
    names = "slope", "by_familiarity", "intercept", "least_trust", "least_familiarity"
    values = np.round([*line, least_trust, least_familiarity], 3).tolist()
    return replace(choice, **dict(zip(names, values, strict=True)))
