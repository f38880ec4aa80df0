"""Several replies that differ, each with a confidence and the origin of its words."""

from dataclasses import dataclass

import numpy as np
import torch

from ..inputs import Chat, Prompt, read_chat
from ..modeling import DialogModel
from ..text import Text
from ..text.similarity import overlaps
from ..utils.errors import InputError
from ..utils.precision import generation_precision
from .origins import Word, words_of
from .sampling import Sampler
from .sources import Case, cases_shown, places_in

MAX_SUGGESTIONS = 10
# The most wording that two suggestions may share, and whether one may echo another. A tier is
# tried only if those before it give too few.
_TIERS = ((0.6, False), (0.8, False), (0.8, True))
_LEAST_GAIN, _FLUENCY_WEIGHT = 0.02, 3
_SAMPLES = 24  # drawn to estimate what the true reply may be
_CANDIDATES, _CANDIDATE_TEMPERATURE = 16, 0.6  # for samples, and for forced first words


@dataclass
class Suggestion:
    reply: str
    confidence: float  # from 0 to 1: roughly how much wording it will share with the true reply
    words: list[Word]


@dataclass
class Suggestions:
    suggestions: list[Suggestion]  # the default reply, and then the others by confidence
    cases: list[Case]  # that the model read


@torch.inference_mode()
def suggest(
    model: DialogModel, chat: Chat, count: int = 3, dialog_act: str | None = None
) -> Suggestions:
    """Draft several replies that differ. The same chat always gets the same ones.

    Args:
        chat: Messages, each with a `role` and a `content`.
        count: From 1 to 10. Fewer come back if the model finds no more that differ.
        dialog_act: The act that they should perform, for a model that follows acts.

    Example:
        >>> from transformers import AutoModel
        >>> model = AutoModel.from_pretrained("my-model")
        >>> found = suggest(model, [{"role": "user", "content": "Where is order QX-48213?"}])
        >>> [word.source for word in found.suggestions[0].words if "QX" in word.text]
        ['conversation']
    """
    if not 1 <= count <= MAX_SUGGESTIONS:
        raise InputError(f"Ask for 1 to {MAX_SUGGESTIONS} suggestions, not {count}.")
    config = model.config
    [prompt] = model.encode_prompts([Prompt(read_chat(chat, config))], dialog_act=dialog_act)
    with generation_precision(model.device):
        sampler = Sampler(model, prompt)
        candidates, samples = [sampler.default()], sampler.samples(_SAMPLES, temperature=1)
        if count > 1:
            candidates += sampler.samples(_CANDIDATES, _CANDIDATE_TEMPERATURE)
            candidates += sampler.openings(max(_CANDIDATES, 4 * count))
        texts, sampled = ([c.reply.text for c in some] for some in (candidates, samples))
        chosen = _choose(texts, np.array([c.log_prob for c in candidates]), sampled, count)
        places = places_in(chat, prompt, config)
        suggestions = [
            Suggestion(
                texts[n], round(confidence, 3), words_of(candidates[n].reply, sampler, places)
            )
            for n, confidence in chosen.items()
        ]
    return Suggestions(suggestions, cases_shown(prompt, config))


def _choose(
    candidates: list[str], log_probs: np.ndarray, samples: list[str], count: int
) -> dict[int, float]:
    """The first candidate and the best of those that differ, each with its confidence."""
    table = overlaps([*candidates, *samples])[: len(candidates)]
    mutual, with_samples = np.split(table, [len(candidates)], axis=1)
    # Overlap alone would favour nonsense made of the right words, so weigh it by likelihood.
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
    rest = Text.of(text).words[1:]
    return len(rest) > 1 and other.endswith("".join(rest))
