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
from ..words import join_words
from .origins import Word, words_of
from .sampling import Sampler
from .situation import Case, Situation

MAX_SUGGESTIONS = 10
_MAX_OVERLAP = 0.5  # of two suggestions' words and pairs of words
_SAMPLES = 24
_OPENINGS, _OPENING_WORDS = 16, 4
_OPENING_TEMPERATURES = (1.0, 2.0, 4.0, 8.0)  # each is tried only if too few replies differ so far


@dataclass
class Suggestion:
    reply: str
    confidence: float  # from 0 to 1: how much wording it shares with replies that the model samples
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

    def texts(replies: list[list[int]]) -> list[str]:
        return [join_words(situation.row.vocabulary.decode(r, model.tokenizer)) for r in replies]

    with generation_precision(model.device):
        sampler = Sampler(model, situation.row, act)
        candidates, samples = [sampler.usual()], texts(sampler.draw(_SAMPLES))
        chosen, confidences = _choose(texts(candidates), samples, count)
        for temperature in _OPENING_TEMPERATURES:
            if len(chosen) < count:  # a random opening with a greedy ending stays fluent
                candidates += sampler.draw(_OPENINGS, temperature, _OPENING_WORDS)
                chosen, confidences = _choose(texts(candidates), samples, count)
        found = [words_of(model, situation, sampler.start, candidates[n]) for n in chosen]
    suggestions = [
        Suggestion("".join(word.text for word in words), round(confidence, 3), words)
        for words, confidence in zip(found, confidences, strict=True)
    ]
    return Suggestions(suggestions, situation.cases)


def _choose(candidates: list[str], samples: list[str], count: int) -> tuple[list[int], list[float]]:
    """The first candidate, then those that best stand for the samples not yet covered."""
    table = overlaps([*candidates, *samples])[: len(candidates)]
    mutual, with_samples = np.split(table, [len(candidates)], axis=1)
    is_open = np.array([any(map(str.isalnum, text)) for text in candidates])
    chosen = [0]
    while len(chosen) < count and (is_open := is_open & (mutual[chosen[-1]] < _MAX_OVERLAP)).any():
        coverage = np.maximum(with_samples, with_samples[chosen].max(0)).sum(1)
        chosen.append(int(np.where(is_open, coverage, -1).argmax()))
    confidences = with_samples.mean(1)
    chosen[1:] = sorted(chosen[1:], key=lambda n: -confidences[n])
    return chosen, confidences[chosen].tolist()
