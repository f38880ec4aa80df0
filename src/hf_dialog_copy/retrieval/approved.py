"""Approved answers: the company's own text, offered word for word when a turn asks for it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..dialogue import Answer
from ..text.sentences import sentences
from ..utils.arrays import matmul
from .encoder import SentenceEncoder

_MAX_SENTENCES, _CHARACTERS, _MIN_CHARACTERS = 40, 400, 4
_BACKGROUND_QUANTILE, _MARGIN = 0.99, 0.05


class _Bounds(NamedTuple):
    """The least match with a question and with an answer's own words, and one that always does."""

    question: float
    text: float
    certain: float


_BY_MEANING, _BY_SPELLING = _Bounds(0.56, 0.48, 0.78), _Bounds(0.35, 0.25, 0.6)


class Match(NamedTuple):
    answer: Answer
    similarity: float
    threshold: float  # from which the turn asks for it

    @property
    def is_asked_for(self) -> bool:
        return self.similarity >= self.threshold


class ApprovedAnswers:
    """Matches a turn with each answer's questions, title and text, which are its keys.

    A key such as "Thanks for contacting us" is near a great many turns. So each has its own
    threshold, which almost none of the `background` turns reach.

    Args:
        background: A sample of the customers' past turns.
        encoder: Without one, texts are compared by their spelling.
        saved: The keys' vectors and thresholds, as an earlier object's `saved` gave them.
    """

    def __init__(
        self,
        answers: Sequence[Answer] = (),
        background: Sequence[str] = (),
        encoder: SentenceEncoder | None = None,
        saved: dict[str, np.ndarray] | None = None,
    ) -> None:
        self.answers, self._background, self._encoder = list(answers), background, encoder
        keys = [
            (owner, text[:_CHARACTERS], n < len(answer.questions))
            for owner, answer in enumerate(answers)
            for n, text in enumerate(filter(None, _keys_of(answer)))
        ]
        self._owners = [owner for owner, _, _ in keys]
        self._keys = [text for _, text, _ in keys]
        self._is_question = [is_question for _, _, is_question in keys]
        if saved:
            self.arrays = saved

    def __len__(self) -> int:
        return len(self.answers)

    @property
    def saved(self) -> dict[str, np.ndarray] | None:
        """What is slow to work out again."""
        return self.arrays if self._encoder and self.answers else None

    def matches(self, turn: str, count: int) -> list[Match]:
        """The nearest answers, best first, whether or not they reach their thresholds."""
        if not self.answers:
            return []
        similarities = self._similarities(self.arrays["vectors"], _pieces(turn)).max(1)
        thresholds, best = self.arrays["thresholds"], dict[int, Match]()
        # Of those that reach their thresholds, the nearest wins.
        order = np.where(similarities >= thresholds, similarities, similarities - thresholds)
        for key in np.argsort(-order, kind="stable"):
            owner = self._owners[key]
            match = Match(self.answers[owner], float(similarities[key]), float(thresholds[key]))
            best.setdefault(owner, match)
            if len(best) == count:
                break
        return list(best.values())

    @cached_property
    def arrays(self) -> dict[str, Any]:
        encoder, bounds = self._encoder, _BY_MEANING if self._encoder else _BY_SPELLING
        vectors = encoder.encode_all(self._keys) if encoder else self._tfidf.transform(self._keys)
        turns = [_pieces(turn) for turn in self._background or [""]]
        table = self._similarities(vectors, [piece for turn in turns for piece in turn])
        by_turn = np.maximum.reduceat(table, np.cumsum([0, *map(len, turns[:-1])]), 1)
        usual = np.quantile(by_turn, _BACKGROUND_QUANTILE, 1) + _MARGIN
        thresholds = np.where(
            self._is_question, usual.clip(bounds.question, bounds.certain), usual.clip(bounds.text)
        )
        return {"vectors": vectors, "thresholds": thresholds}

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
