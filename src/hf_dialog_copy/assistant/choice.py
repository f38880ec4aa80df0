"""Gives each candidate its chance of being right, and chooses some that do different things."""

import re
from collections.abc import Mapping, Sequence
from itertools import filterfalse

import numpy as np
from scipy.special import expit

from ..privacy.languages import stop_words
from ..retrieval import CaseBank
from ..retrieval.sentences import words_of
from ..retrieval.usage import stems_of
from .candidates import Candidate, worth
from .features import Features

RELIABLE = 0.15  # the least chance, for every model
# A logistic regression's weights, until training has fitted them. `config.choice` has those.
WEIGHTS = {
    "bias": 1.7,
    "support": 1.0,
    "likelihood": 0.1,
    "written": -0.5,
    "against_record": -2.0,
    "repeat": -1.5,
    "unusual": 0.3,
    "unfamiliar": -8.0,
}
# Added for each suggestion after the first. `fit_choice` says why.
LATER, LATER_WEIGHT = "later", -1.0
_SAME_WORDS, _SAME_MEANING = 0.6, 0.6  # as an F1, and as a cosine
_find_words = re.compile(r"[\w']+").findall


def chances_of(
    features: Features, fitted: Mapping[str, float] | None, are_later: bool = False
) -> np.ndarray:
    """[M] from 0 to 1, for each candidate if it were the first suggestion, or a later one."""
    weights = WEIGHTS | {LATER: LATER_WEIGHT} | dict(fitted or {})
    logits = sum(weights[name] * values for name, values in features.named.items())
    return expit(logits + weights[LATER] * are_later) * features.fits


def choose(
    candidates: Sequence[Candidate], chances: np.ndarray, bank: CaseBank, first: int | None
) -> list[int]:
    """The best of each group that does one thing, with the likeliest first.

    Args:
        first: One that has to lead.
    """

    def rank(n: int) -> tuple[bool, bool, float, bool]:
        its = candidates[n]
        return n != first, chances[n] < RELIABLE, -worth(chances[n], its), its.case is None

    def is_cut_short(n: int) -> bool:
        """A message takes in its next sentence, unless that would cost it its reliability."""
        least = RELIABLE if chances[n] >= RELIABLE else chances[n] / 2
        longer = (m for m, other in enumerate(candidates) if other.goes_on_from(candidates[n]))
        return n != first and any(chances[m] >= least for m in longer)

    every = [sentence for candidate in candidates for sentence in candidate.sentences]
    sentences, places = np.unique(np.array(every, object), return_inverse=True)
    owners = np.arange(len(candidates)).repeat([len(c.sentences) for c in candidates])
    is_same = _same(sentences.tolist(), bank)
    lengths = np.array([len(words_of(sentence)) for sentence in sentences])
    chosen, is_new = list[int](), np.ones(len(sentences), bool)
    for n in sorted(filterfalse(is_cut_short, range(len(candidates))), key=rank):
        its = places[owners == n]
        if not chosen or (chances[n] > 0 and lengths[its] @ is_new[its] > lengths[its].sum() / 2):
            chosen.append(n)
            is_new &= ~is_same[its].any(0)
    return sorted(chosen, key=lambda n: (n != first, -chances[n]))


def _same(sentences: Sequence[str], bank: CaseBank) -> np.ndarray:
    """[S, S] whether two say the same, by their words or by their meaning."""
    empty = frozenset[str]().union(*map(stop_words, bank.shared.limits.languages or ["en"]))
    telling = (" ".join(w for w in _find_words(s.casefold()) if w not in empty) for s in sentences)
    stems = [stems_of(its or sentence) for its, sentence in zip(telling, sentences, strict=True)]
    table = [[2 * len(a & b) >= _SAME_WORDS * (len(a) + len(b)) for b in stems] for a in stems]
    is_same = np.array(table, bool).reshape(len(stems), len(stems))
    if bank.encoder:
        vectors = bank.encoder([sentence.strip() for sentence in sentences])
        is_same |= vectors @ vectors.T >= _SAME_MEANING
    return is_same
