"""How many keys completions would spare an agent, beside a table of n-grams that needs no model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import regex
import torch

from ..assistant.completions import completion_of
from ..dialogue import Example
from ..generation.completion import Completer
from ..inputs.chats import MAX_TYPED_CHARACTERS
from ..modeling import DialogModel
from ..text import UNSPACED, is_unspaced
from ..utils.precision import generation_precision
from ..utils.progress import progress_bar
from .drafting import own_cases_of, prompt_of

_MAX_REPLIES_COUNTED, _LONGEST_CONTEXT, _THRESHOLD = 100_000, 6, 0.5
# A word with the space after it, or one character of a script without spaces.
_units = regex.compile(rf"(?:{UNSPACED}|[\S--{UNSPACED}]+) ?", regex.V1).findall
_END = ""

Complete = Callable[[str], str]


class NgramTable:
    """Completes a reply from counts of what followed its last one to six words."""

    def __init__(self, replies: Iterable[str]) -> None:
        self._after: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for reply in replies:
            words = [_END, *_units(_plain(reply) + " "), _END]
            for place in range(1, len(words)):
                for start in range(max(0, place - _LONGEST_CONTEXT), place):
                    self._after[tuple(words[start:place])].append(words[place])
        self._counts: dict[tuple[str, ...], list[tuple[str, int]]] = {}

    def __call__(self, typed: str) -> str:
        words, offer, chance = [_END, *_units(typed)], "", 1.0
        begun = words.pop() if typed[-1:].strip() and not is_unspaced(typed[-1]) else ""
        while True:
            contexts = (
                tuple(words[-size:]) for size in range(1, 1 + min(_LONGEST_CONTEXT, len(words)))
            )
            word, odds = max((self._best(c, begun) for c in contexts), key=lambda best: best[1])
            chance *= odds
            if word == _END or chance < _THRESHOLD:
                return offer.rstrip()
            words, offer, begun = [*words, word], offer + word[len(begun) :], ""

    def _best(self, context: tuple[str, ...], begun: str) -> tuple[str, float]:
        if context not in self._counts:
            self._counts[context] = Counter(self._after.get(context, ())).most_common()
        fitting = [(word, count) for word, count in self._counts[context] if word.startswith(begun)]
        word, count = fitting[0] if fitting else (_END, 0)
        return word, count / (1 + sum(count for _, count in fitting))


def _plain(text: str) -> str:
    return " ".join(text.split())[: MAX_TYPED_CHARACTERS - 1].rstrip()


class Keystroke(NamedTuple):
    """What came of one chance to offer."""

    is_shown: bool
    is_taken: bool
    keys: int
    characters: int


def replay(complete: Complete, reply: str, by_character: bool) -> Iterator[Keystroke]:
    """Type as an agent who takes each offer that is right, at the cost of one key.

    With offers at each word, one is right if it is the next whole words, and it brings its space.
    With offers at each character, it has only to be the next characters.

    >>> [k.keys for k in replay(lambda typed: "there", "Hi there", by_character=False)]
    [3, 1]
    """
    text, done = _plain(reply) + " " * (not by_character), 0
    while done < len(text):
        offer = regex.sub(r"\s+", " ", complete(text[:done]))
        if by_character:
            step, taken = 1, len(offer) * text.startswith(offer, done)
        else:
            offered, coming = _units(offer), _units(text[done : done + len(offer) + 100])
            is_right = list(map(str.strip, offered)) == list(map(str.strip, coming[: len(offered)]))
            step, taken = len(coming[0]), is_right * sum(map(len, coming[: len(offered)]))
        yield Keystroke(bool(offer), bool(taken), 1 if taken else step, taken or step)
        done += taken or step


def completer_for(model: DialogModel, example: Example, own: list[range]) -> Completer:
    prompt = prompt_of(example, model.config)
    return Completer(model, model.encode_prompts([prompt], excluded=[own])[0])


@torch.inference_mode()
def typing_saved(
    model: DialogModel, examples: Sequence[Example]
) -> dict[str, dict[str, dict[str, float]]]:
    """The shares of keys `saved` and of offers `taken`, for each way to offer and each system."""
    bank = model.current_bank()
    own = own_cases_of(examples, bank)
    held_out = {case for ranges in own for cases in ranges for case in cases}
    counted = (n for n in range(len(bank))[-_MAX_REPLIES_COUNTED:] if n not in held_out)
    table = NgramTable(bank.cases[n].reply.content for n in counted)
    typed: dict[str, dict[str, list[Keystroke]]] = defaultdict(lambda: defaultdict(list))
    with generation_precision(model.device):
        for example, its in progress_bar(zip(examples, own, strict=True), "Typing", len(examples)):
            systems: dict[str, Complete] = {
                "model": partial(_offer, completer_for(model, example, its)),
                "ngram": table,
            }
            for way, (name, complete) in product(("by_word", "by_character"), systems.items()):
                typed[way][name] += replay(complete, example.reply.content, way != "by_word")
    return {way: {name: _shares(keys) for name, keys in row.items()} for way, row in typed.items()}


@torch.inference_mode()
def keys_saved(model: DialogModel, examples: Sequence[Example]) -> float:
    """Only the model's own share, with offers at each word, which is much quicker to find."""
    keystrokes: list[Keystroke] = []
    with generation_precision(model.device):
        for example, own in zip(
            examples, own_cases_of(examples, model.current_bank()), strict=True
        ):
            complete = partial(_offer, completer_for(model, example, own))
            keystrokes += replay(complete, example.reply.content, by_character=False)
    return _shares(keystrokes)["saved"]


def _offer(completer: Completer, typed: str) -> str:
    return completion_of(completer, typed).text


def _shares(keystrokes: list[Keystroke]) -> dict[str, float]:
    shown, taken, keys, characters = map(sum, zip(*keystrokes, strict=True))
    return {
        "saved": round(100 * (1 - keys / characters), 1),
        "taken": round(100 * taken / max(1, shown), 1),
    }
