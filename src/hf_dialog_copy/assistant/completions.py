"""Offers the next words of a reply while the agent types it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch

from ..generation import DialogGenerationMixin
from ..generation.completion import Completer
from ..inputs import Prompt
from ..inputs.chats import read_typed
from ..text import is_unspaced
from ..utils.precision import generation_precision

LEAST_WORTH = 0.3  # of an offer, until training has fitted that. `config.choice` has it
_MAX_WORDS = 12  # more would be slow to read, and to work out within a keystroke
_LONG_WORD = 10
_LEAST_WITHIN_WORD = 0.55  # higher, since a wrong offer may be shown again at every letter
_USUAL_LONGEST = 60  # characters. The search stops once even that many could not win
# A wrong offer loses its right first words too, which a shorter one would have saved.
_CAUTION = 6
_LEAST_CAPITALS = 4
_is_a_code = re.compile(r"[\d/@_]|\w\.\w").search  # or a link, whose case may matter


@dataclass
class Completion:
    text: str  # to go straight after what was typed. Empty if nothing is likely enough
    confidence: float  # the chance that the agent means exactly that


def worth_of(text: str, chance: float) -> float:
    """For four letters, the chance. A longer word saves more keys, so it is worth more risk."""
    return chance * (4 + min(_LONG_WORD, len(text.encode()))) / 8


@torch.inference_mode()
def new_completer(model: DialogGenerationMixin, prompt: Prompt, act: str | None) -> Completer:
    with generation_precision(model.device):
        return Completer(model, model.encode_prompts([prompt], dialog_act=act)[0])


@torch.inference_mode()
def completion_of(completer: Completer, typed: str, least_worth: float | None = None) -> Completion:
    typed = read_typed(typed)
    least_worth = least_worth or (completer.model.config.choice or {}).get(
        "least_worth", LEAST_WORTH
    )
    if typed[-1:].strip() and not is_unspaced(typed[-1]):
        least_worth = max(least_worth, _LEAST_WITHIN_WORD)
    offers = [offer for offer in _offers(completer, typed, least_worth) if offer.text.strip()]
    offers.sort(key=lambda offer: -(offer.confidence**_CAUTION) * (len(offer.text) - 0.5))
    timely = (replace(offer, text=completer.for_the_hour(typed, offer.text)) for offer in offers)
    safe = (offer for offer in timely if offer.text and completer.is_safe(typed, offer.text))
    best = next(safe, Completion("", 0.0))
    return replace(best, text=_in_capitals(best.text)) if _is_in_capitals(typed) else best


def _is_in_capitals(typed: str) -> bool:
    """Whether its last line is, and has more than an "OK" or an order number."""
    words = [word for word in typed.rpartition("\n")[2].split() if not _is_a_code(word)]
    return " ".join(words).isupper() and sum(map(str.isalpha, "".join(words))) >= _LEAST_CAPITALS


def _in_capitals(text: str) -> str:
    return " ".join(word if _is_a_code(word) else word.upper() for word in text.split(" "))


def _offers(completer: Completer, typed: str, least_worth: float) -> Iterator[Completion]:
    """Each start of the likeliest continuation that is likely enough."""
    words, (ids, text, chance) = completer.words, completer.finish_word(typed)
    is_within_word, best = bool(text and typed[-1:].strip()), 0.0
    if text and not completer.offer(ids[:-1], ids[-1]):
        return
    for _ in range(_MAX_WORDS):
        if (
            worth_of("x" * _LONG_WORD, chance) < least_worth
            or chance**_CAUTION * _USUAL_LONGEST < best
        ):
            return
        probs = completer.probs_after(ids)
        # "please" is not what an agent means who types "please,". Within a word, it still helps.
        is_open_ended = is_within_word or is_unspaced(text[-1:])
        exact = chance * (1 if is_open_ended else words.chance_of_break(probs))
        if worth_of(text, exact) >= least_worth:
            best = max(best, exact**_CAUTION * len(text))
            yield Completion(text, round(min(1.0, exact), 3))
        (word, its_chance), is_within_word = completer.likeliest_after(ids, not text), False
        if not (shown := completer.offer(ids, word)):
            return
        ids, text, chance = (*ids, word), text + shown, chance * its_chance
