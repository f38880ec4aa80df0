"""Approved answers: the company's own text, offered word for word when a turn asks for it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..dialogue import Answer
from ..text.sentences import sentences
from ..utils.arrays import matmul
from .encoder import SentenceEncoder
from .near_misses import asks_the_same, entailment_model

_MAX_SENTENCES, _CHARACTERS, _MIN_CHARACTERS = 40, 400, 4
_BACKGROUND_QUANTILE, _MARGIN = 0.99, 0.05
_NEARLY = 0.1  # under a threshold


class _Bounds(NamedTuple):
    """The least match with a question and with an answer's own words, and one that always does."""

    question: float
    text: float
    certain: float


_BY_MEANING, _BY_SPELLING = _Bounds(0.56, 0.48, 0.78), _Bounds(0.35, 0.25, 0.6)


class Match(NamedTuple):
    answer: Answer
    similarity: float
    is_near: bool  # enough to be offered at all
    is_asked_for: bool  # whether it answers this very question


class ApprovedAnswers:
    """Matches a turn with each answer's questions, title and text, which are its keys.

    A key such as "Thanks for contacting us" is near a great many turns. So each has its own
    threshold, which almost none of the `background` turns reach.

    Args:
        background: A sample of the customers' past turns.
        encoder: Without one, texts are compared by their spelling.
        saved: By its id, an answer's bytes as `packed` gave them with this encoder.
    """

    def __init__(
        self,
        answers: Sequence[Answer] = (),
        background: Sequence[str] = (),
        encoder: SentenceEncoder | None = None,
        saved: Mapping[str, bytes] | None = None,
    ) -> None:
        self.answers, self._background, self._encoder = list(answers), background, encoder
        self._saved = dict(saved or {})
        keys = [
            (owner, text[:_CHARACTERS], n < len(answer.questions))
            for owner, answer in enumerate(answers)
            for n, text in enumerate(filter(None, _keys_of(answer)))
        ]
        self._owners = np.array([owner for owner, _, _ in keys], int)
        self._keys = [text for _, text, _ in keys]
        self._is_question = np.array([is_question for _, _, is_question in keys], bool)

    def __len__(self) -> int:
        return len(self.answers)

    def by(self, encoder: SentenceEncoder | None) -> "ApprovedAnswers":
        """The same answers, compared by another encoder."""
        return ApprovedAnswers(self.answers, self._background, encoder)

    def known_of(self, answers: Sequence[Answer]) -> dict[str, bytes]:
        """What it has worked out already for those of the `answers` that are unchanged."""
        known, own = vars(self).get("packed", self._saved), {a.id: a for a in self.answers}
        return {a.id: known[a.id] for a in answers if own.get(a.id) == a and a.id in known}

    def matches(self, turn: str, count: int, fits: Callable[[Answer], bool]) -> list[Match]:
        """The nearest that `fits` allows, best first, even those under their thresholds."""
        if not self.answers:
            return []
        (vectors, thresholds), best = self._arrays, dict[int, Match]()
        table = self._similarities(vectors, pieces := _pieces(turn))
        similarities = table.max(1)
        # Of those that reach their thresholds, the nearest wins.
        order = np.where(similarities >= thresholds, similarities, similarities - thresholds)
        for key in np.argsort(-order, kind="stable"):
            if (owner := self._owners[key]) not in best and fits(answer := self.answers[owner]):
                is_near = bool(similarities[key] >= thresholds[key] - _NEARLY)
                is_close = bool(similarities[key] >= thresholds[key])
                is_asked = is_close and self._answers(owner, pieces, table)
                best[owner] = Match(answer, float(similarities[key]), is_near, is_asked)
            if len(best) == count:
                break
        return list(best.values())

    def _answers(self, owner: int, pieces: Sequence[str], table: np.ndarray) -> bool:
        """It is judged by its nearest question, if it has any, and the nearest of the `pieces`."""
        keys = np.flatnonzero(self._owners == owner)
        keys = keys[self._is_question[keys]] if self.answers[owner].questions else keys
        key, piece = np.unravel_index(table[keys].argmax(), (len(keys), len(pieces)))
        question, answer = self._keys[keys[key]], self.answers[owner]
        is_close = table[keys[key], piece] >= self._arrays[1][keys[key]]
        return asks_the_same(pieces[piece], question, answer, is_close, self._encoder is not None)

    def warm_up(self) -> None:
        """Load the entailment model now, so that no request waits for it."""
        if self.answers and self._encoder:
            entailment_model()

    @cached_property
    def packed(self) -> dict[str, bytes]:
        """By its id, each answer's vectors and thresholds, which are slow to work out again."""
        if not self._encoder:
            return {}
        new = [n for n, answer in enumerate(self.answers) if answer.id not in self._saved]
        if not len(keys := np.flatnonzero(np.isin(self._owners, new))):
            return self._saved
        vectors = self._encoder.encode_all([self._keys[key] for key in keys])
        rows = np.column_stack([vectors, self._thresholds(vectors, keys)]).astype("<f4")
        owners = self._owners[keys]
        return self._saved | {self.answers[n].id: rows[owners == n].tobytes() for n in new}

    @cached_property
    def _arrays(self) -> tuple[Any, np.ndarray]:
        """The keys' vectors and thresholds."""
        if not self._encoder:
            vectors = self._tfidf.transform(self._keys)
            return vectors, self._thresholds(vectors, np.arange(len(self._keys)))
        data = bytearray().join(self.packed[answer.id] for answer in self.answers)
        rows = np.frombuffer(data, "<f4").reshape(len(self._keys), -1)
        return rows[:, :-1].copy(), rows[:, -1]

    def _thresholds(self, vectors: Any, keys: np.ndarray) -> np.ndarray:
        bounds = _BY_MEANING if self._encoder else _BY_SPELLING
        turns = [_pieces(turn) for turn in self._background or [""]]
        table = self._similarities(vectors, [piece for turn in turns for piece in turn])
        by_turn = np.maximum.reduceat(table, np.cumsum([0, *map(len, turns[:-1])]), 1)
        usual = np.quantile(by_turn, _BACKGROUND_QUANTILE, 1) + _MARGIN
        return np.where(
            self._is_question[keys],
            usual.clip(bounds.question, bounds.certain),
            usual.clip(bounds.text),
        )

    def _similarities(self, vectors: Any, texts: list[str]) -> np.ndarray:
        """[keys, texts]"""
        if self._encoder:
            return matmul(vectors, self._encoder(texts).T)
        return (vectors @ self._tfidf.transform(texts).T).toarray()

    @cached_property
    def _tfidf(self) -> Any:
        from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
        from sklearn.pipeline import make_pipeline

        letters = HashingVectorizer(
            analyzer="char_wb", ngram_range=(2, 5), alternate_sign=False, norm=None
        )
        texts = [*self._keys, *self._background]
        return make_pipeline(letters, TfidfTransformer(sublinear_tf=True)).fit(texts)


def _keys_of(answer: Answer) -> list[str]:
    """A turn may be only half like the question and half like the answer, so they go together."""
    return [*answer.questions, answer.title, " ".join([*answer.questions[:1], answer.text])]


def _pieces(turn: str) -> list[str]:
    """The whole turn and each of its sentences, since a question often comes among other talk."""
    parts = [part for part in sentences(turn) if len(part) >= _MIN_CHARACTERS][-_MAX_SENTENCES:]
    return list(dict.fromkeys(text[-_CHARACTERS:] for text in (turn, *parts)))
