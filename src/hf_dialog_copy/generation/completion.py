"""Goes on from what an agent has typed. A keystroke costs only the steps that are new."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np
import torch

from ..inputs import EncodedPrompt
from ..inputs.guard import Cursor
from ..inputs.typed import TypedWords, WordTable
from ..privacy.greetings import for_the_hour
from ..text import Blank, Text, is_blank, placeholder
from ..utils.lru import LRUCache
from .decoder import Decoder
from .suffixes import SuffixLookup

_STEPS_KEPT, _WORDS_KEPT, _STEPS_AT_ONCE = 40, 8192, 64
_WORDS_BACK = 5  # a word that is being typed may look like this many, as "020 79" or "a@b." does
# The chance of a word that no source has, and of each of its letters.
_UNKNOWN, _LETTER = 0.02, 0.12
_CHARACTERS_CHECKED = 80  # before an offer, so that the last check sees a whole detail
_TYPO_CANDIDATES, _TYPO_LIKENESS = 20, 0.75

Ids = tuple[int, ...]


class _Step(NamedTuple):
    probs: np.ndarray  # [V] of the next word
    is_allowed: np.ndarray  # [V] whether it may be offered there
    state: Any
    cursor: Cursor


class Continuation(NamedTuple):
    """What was typed, and perhaps more."""

    ids: Ids
    text: str  # that goes after what was typed
    chance: float


class Completer:
    """For one conversation. Threads can share it, as nothing that it keeps is ever changed."""

    def __init__(self, model: Decoder, prompt: EncodedPrompt) -> None:
        assert prompt.guard
        self.model, self.prompt, self._guard = model, prompt, prompt.guard
        self.words = WordTable(model.word_index, prompt.vocabulary)
        self._steps: LRUCache[Ids, _Step] = LRUCache(_STEPS_KEPT)
        self._read: LRUCache[tuple[int, str], int] = LRUCache(_WORDS_KEPT)
        self._lookup = SuffixLookup(prompt.neighbours, self.words) if prompt.neighbours else None
        blanks = [*Blank.ALL, *map(placeholder, prompt.facts.fields)] if prompt.facts else []
        self._blanks = [word for word in blanks if prompt.vocabulary.get(word)]
        self._is_said = self.words.having(self._guard.said_keys)
        first_ids, state = model.start([prompt])
        self._first = self._advance(first_ids, state, (), Cursor())
        self.prompt = prompt._replace(neighbours=None)  # or it would keep a whole old bank alive

    def probs_after(self, ids: Ids) -> np.ndarray:
        return self._after(ids).probs

    def likeliest_after(self, ids: Ids, is_first: bool) -> tuple[int, float]:
        """Of the words that may be offered there, with its chance."""
        probs = self.probs_after(ids) * self._allowed_after(ids, is_first)
        return int(probs.argmax()), float(probs.max())

    def _allowed_after(self, ids: Ids, is_first: bool) -> np.ndarray:
        """[V] The first word of an offer may be any of the conversation's."""
        is_allowed = self._after(ids).is_allowed
        return is_allowed | self._is_said if is_first else is_allowed

    def _likeliest_of(self, longer: np.ndarray, ids: Ids, begun: str) -> tuple[int, float]:
        """Of the words that begin so.

        In any context, that may be the commonest shared one, since no one reply decides which that
        is. A vocabulary has its commonest words first.
        """
        is_allowed = self._allowed_after(ids, is_first=True)
        if begun.strip():
            shared = (n for n in sorted(longer) if self._guard.shares(self.words.text_of(n)))
            is_allowed[list(islice(shared, 1))] = True
        probs = (self.probs_after(ids) * is_allowed)[longer]
        return int(longer[probs.argmax()]), float(probs.max())

    def _after(self, ids: Ids) -> _Step:
        return self._steps.get_all([ids], lambda _: [self._step(ids)])[0]

    def finish_word(self, typed: str) -> Continuation:
        """The likeliest word that the end of `typed` begins, unless it is likelier as it is."""
        words = TypedWords(typed, self.prompt.facts)
        endings = self._endings(words)
        start = min(endings, default=len(words))
        ids = self._ids_of(words.words[:start])
        if start == len(words):
            # An unknown word may not be finished yet.
            is_open = typed[-1:].isalnum() and self.words.id_of(words.words[-1]) >= len(self.words)
            return Continuation(ids, "", float(not is_open))

        options, chance, total = [], 1.0, 0.0
        for place in range(start, len(words)):
            probs, word = self.probs_after(ids), self.words.id_of(words.words[place])
            if (longer := endings.get(place)) is not None:
                rest = words.rest(place)
                best, its_chance = self._likeliest_of(longer, ids, rest)
                text = _ending(rest, self.text_of(best, words.words[:place]), typed)
                options.append(Continuation((*ids, best), text, chance * its_chance))
                unknown = _UNKNOWN * _LETTER ** len(rest.strip())
                total += chance * (float(probs[longer].sum()) + unknown)
            ids, chance = (*ids, word), chance * (float(probs[word]) if word < len(probs) else 0.0)
            is_hopeless = chance < _UNKNOWN * max(option.chance for option in options)
            if is_hopeless and place + 1 < len(words):
                break
        else:
            options.append(Continuation(ids, "", chance))
            total += chance
        best_option = max(options, key=lambda option: option.chance)
        return best_option._replace(chance=best_option.chance / max(total, 1e-30))

    @torch.inference_mode()
    def ending_of(self, typed: str) -> str:
        """The rest of its last word, where a whole reply has to go on from it."""
        ids, text, chance = self.finish_word(typed)
        is_fit = text and chance and self.offer(ids[:-1], ids[-1]) and self.is_safe(typed, text)
        return text if is_fit else ""

    def text_of(self, number: int, before: Sequence[str]) -> str:
        """A word's own text or, if it is a blank that a fact fills, that fact's value."""
        word, facts = self.words.text_of(number), self.prompt.facts
        field = facts.filling([*before, word], len(before)) if facts and is_blank(word) else None
        return f" {field.value}" if field else word

    def offer(self, before: Ids, number: int) -> str:
        """The word as it is shown after these, or "" if it is a blank or the end."""
        word = self.words.text_of(number)
        if is_blank(word):
            word = self.text_of(number, list(map(self.words.text_of, before)))
        is_gap = not word or is_blank(word) or word.strip() in Blank.TEXTS
        return "" if is_gap else self.words.shown_after(before, word)

    def for_the_hour(self, typed: str, text: str) -> str:
        """`text` with the right time of day in any greeting, or "" if it cannot have that."""
        near = typed[-_CHARACTERS_CHECKED:].lstrip()
        words = Text.of(near + text).words
        whole = len(Text.of(near.rpartition(" ")[0]).words)
        fitted = [*words[:whole], *for_the_hour(words[whole:], words[:whole], self._guard.now)]
        if fitted == list(words) or not self._guard.limits.languages:
            return text
        new = "".join(Text(fitted).shown())
        return new[len(near) :] if new.startswith(near) else ""

    def is_safe(self, typed: str, text: str) -> bool:
        """Whether the last check would leave `text` as it is, after `typed`."""
        near = typed[-_CHARACTERS_CHECKED:]
        before, words = Text.of(near).words, Text.of(near + text).words
        same = sum(takewhile(bool, map(str.__eq__, before, words)))
        begun, new = words[:same], words[same:]
        return not self._guard.refuses(begun, new) and self._guard.checked(new, begun) == new

    def _endings(self, words: TypedWords) -> dict[int, np.ndarray]:
        """For each of the last places, the longer words that begin with all that follows it."""
        places = range(max(0, len(words) - _WORDS_BACK), len(words))
        found = {place: self._beginning_with(words, place) for place in places}
        return {place: ids for place, ids in found.items() if len(ids)}

    def _beginning_with(self, words: TypedWords, place: int) -> np.ndarray:
        rest, before = words.rest(place).lower(), words.words[:place]
        ids = self.words.beginning_with(rest)
        if not (self._blanks and rest.strip()):
            return ids
        values = {n: self.text_of(n, before).lower() for n in map(self.words.id_of, self._blanks)}
        begun = [n for n, value in values.items() if value.startswith(rest) and value != rest]
        return np.union1d(ids[~np.isin(ids, list(values))], begun).astype(int)

    def _ids_of(self, words: Sequence[str]) -> Ids:
        ids: Ids = ()
        for word in words:
            known = self.words.id_of(word)
            if known >= len(self.words) and word.strip().isalpha():
                [known] = self._read.get_all([(hash(ids), word)], partial(self._corrected, ids))
            ids = (*ids, known)
        return ids

    def _corrected(self, before: Ids, keys: list[tuple[int, str]]) -> list[int]:
        """An unknown word that is nearly one that was expected here is a typo for it."""
        [(_, word)] = keys
        likely = np.argsort(-self.probs_after(before))[:_TYPO_CANDIDATES].tolist()
        ids = {self.words.text_of(n).lower(): n for n in reversed(likely)}
        close = get_close_matches(word.lower(), ids, 1, _TYPO_LIKENESS)
        return [ids[close[0]] if close else self.words.id_of(word)]

    def _step(self, ids: Ids) -> _Step:
        """From the longest start of `ids` that has been decoded already."""
        done, step = 0, self._first
        for length in range(len(ids) - 1, max(0, len(ids) - _STEPS_KEPT), -1):
            if known := self._steps.get(ids[:length]):
                done, step = length, known
                break
        for start in range(done, len(ids), _STEPS_AT_ONCE):
            new = ids[start : start + _STEPS_AT_ONCE]
            # A typed word that no source has is most often a name or a number.
            cursor = self._guard.after(
                step.cursor, (self.words.text_of(n) or Blank.NAME for n in new)
            )
            inputs = torch.tensor([new], device=self.model.device)
            step = self._advance(inputs, step.state, ids[: start + len(new)], cursor)
        return step

    def _advance(self, inputs: torch.Tensor, state: Any, written: Ids, cursor: Cursor) -> _Step:
        log_probs, state = self.model.step(inputs, state)
        last = log_probs[:, -1:].exp().float()
        if self._lookup and len((found := self._lookup(written))[0]):
            last = self.model.with_suffixes(
                last, *(part[None, None].to(last.device) for part in found)
            )
        probs = np.zeros(len(self.words), np.float32)  # a model that never copies scores fewer
        probs[: log_probs.shape[2]] = last[0, 0].cpu().numpy()
        guard, is_allowed = self._guard, np.ones(len(probs), bool)
        # The network still expects a phrase that the lead has changed, but no agent should mean it.
        if outdated := guard.outdated_keys(cursor):
            probs *= ~self.words.having(outdated)
            probs /= max(probs.sum(), _UNKNOWN)
        if guard.limits.runs:
            is_allowed = self.words.having(guard.next_keys(cursor))
        return _Step(probs, is_allowed, state, cursor)


def _ending(begun: str, word: str, typed: str) -> str:
    """The rest of the `word`, in capitals for an agent who is typing in them."""
    letters = "".join(filter(str.isalpha, typed[-_CHARACTERS_CHECKED:]))[-2:]
    is_in_capitals = len(letters) == 2 and letters.isupper() and not word.startswith(begun)
    return word[len(begun) :].upper() if is_in_capitals else word[len(begun) :]
