"""Finds how sure a completion must be, for most of those offered to be right."""

from collections.abc import Sequence

import numpy as np
import torch

from ...assistant.completions import LEAST_WORTH, completion_of, worth_of
from ...dialogue import Example
from ...evaluation.typing_saved import completer_for, replay
from ...generation.completion import Completer
from ...modeling import DialogModel
from ...utils.precision import generation_precision

_TAKEN = 0.52  # half, with room for the noise of a small sample
_LOWEST, _HIGHEST, _LEAST_OFFERS = 0.15, 0.6, 200


@torch.inference_mode()
def fit_least_worth(model: DialogModel, examples: Sequence[tuple[Example, list[range]]]) -> float:
    offers: list[tuple[float, bool]] = []
    with generation_precision(model.device):
        for example, own in examples:
            offers += _offers(completer_for(model, example, own), example.reply.content)
    if len(offers) < _LEAST_OFFERS:
        return LEAST_WORTH
    chances, is_right = np.array(sorted(offers, reverse=True)).T
    is_enough = is_right.cumsum() >= _TAKEN * np.arange(1, 1 + len(offers))
    return float(chances[is_enough].min(initial=_HIGHEST))


def _offers(completer: Completer, reply: str) -> list[tuple[float, bool]]:
    chances = []

    def offer(typed: str) -> str:
        completion = completion_of(completer, typed, _LOWEST)
        chances.append(worth_of(completion.text, completion.confidence))
        return completion.text

    keystrokes = list(replay(offer, reply, by_character=False))
    return [
        (chance, k.is_taken) for chance, k in zip(chances, keystrokes, strict=True) if k.is_shown
    ]
