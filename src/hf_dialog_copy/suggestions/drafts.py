"""Several replies that differ, each with a confidence and the origin of its words."""

from dataclasses import dataclass

import numpy as np
import torch

from ..acts import act_numbers
from ..errors import InputError
from ..generation import Chat
from ..likeness import overlaps
from ..modeling import DialogModel
from ..precision import generation_precision
from ..words import join_words, split_words
from .origins import Word, words_of
from .sampling import Drawn, Sampler
from .situation import Case, Situation

MAX_SUGGESTIONS = 10
# The most wording that two suggestions may share, and whether one may echo another. A tier is
# tried only if those before it give too few.
_TIERS = ((0.6, False), (0.8, False), (0.8, True))
_LEAST_GAIN, _FLUENCY_WEIGHT = 0.02, 3
_SAMPLES = 24  # that stand for what the reply may turn out to be
_CANDIDATES, _CANDIDATE_TEMPERATURE = 16, 0.6  # of each kind: cool samples, and forced openings


@dataclass
class Suggestion:
    reply: str
    confidence: float  # from 0 to 1: roughly how much wording it will share with the true reply
    words: list[Word]


@dataclass
class Suggestions:
    suggestions: list[Suggestion]  # the usual reply, and then the others by confidence
    cases: list[Case]  # that the model read


@torch.inference_mode()
def suggest(
    model: DialogModel, chat: Chat, count: int = 3, dialog_act: str | None = None
) -> Suggestions:
    """`count` replies to `chat`, or fewer if the model finds no more that differ.

    The same chat always gets the same suggestions.
    """
    if not 1 <= count <= MAX_SUGGESTIONS:
        raise InputError(f"Ask for 1 to {MAX_SUGGESTIONS} suggestions, not {count}.")
    situation = Situation(model, chat)
    [act] = act_numbers(dialog_act, model.config.acts, 1)

    def texts(drawn: list[Drawn]) -> list[str]:
        return [join_words(situation.words(d.ids)) for d in drawn]

    with generation_precision(model.device):
        sampler = Sampler(model, situation.row, act)
        candidates, samples = [sampler.usual()], sampler.samples(_SAMPLES, temperature=1)
        if count > 1:
            candidates += sampler.samples(_CANDIDATES, _CANDIDATE_TEMPERATURE)
            candidates += sampler.openings(max(_CANDIDATES, 4 * count))
        log_probs = np.array([candidate.log_prob for candidate in candidates])
        chosen = _choose(texts(candidates), log_probs, texts(samples), count)
        found = [words_of(model, situation, sampler.start, candidates[n].ids) for n in chosen]
    suggestions = [
        Suggestion("".join(word.text for word in words), round(confidence, 3), words)
        for words, confidence in zip(found, chosen.values(), strict=True)
    ]
    return Suggestions(suggestions, situation.cases)


def _choose(
    candidates: list[str], log_probs: np.ndarray, samples: list[str], count: int
) -> dict[int, float]:
    """The first candidate and the best of those that differ, each with its confidence."""
    table = overlaps([*candidates, *samples])[: len(candidates)]
    mutual, with_samples = np.split(table, [len(candidates)], axis=1)
    # Wording alone would reward nonsense that is made of the right words.
    fluency = np.exp(log_probs - log_probs[0]).clip(max=1)
    confidences = with_samples.mean(1) * fluency
    has_words = np.array([any(map(str.isalnum, text)) for text in candidates])
    chosen = [0]
    for limit, may_echo in _TIERS:
        while len(chosen) < count:
            is_open = has_words & (mutual[chosen].max(0) < limit)
            if not may_echo:
                is_open &= [not any(_echoes(c, candidates[n]) for n in chosen) for c in candidates]
            if not is_open.any():
                break
            gain = (with_samples - with_samples[chosen].max(0)).clip(min=0).mean(1)
            worth = (gain + _LEAST_GAIN) * fluency**_FLUENCY_WEIGHT
            chosen.append(int(np.where(is_open, worth, -1).argmax()))
    chosen[1:] = sorted(chosen[1:], key=lambda n: -confidences[n])
    return {n: float(confidences[n]) for n in chosen}


def _echoes(text: str, other: str) -> bool:
    """Whether, after its first word, it is only the end of `other`."""
    rest = split_words(text)[1:]
    return len(rest) > 1 and other.endswith("".join(rest))
