"""Whether replies perform the acts asked for, by a classifier that is no part of any model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import regex
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from ..dialogue import Turn
from .metrics import TERM, Metric

_find_tokens = regex.compile(rf"{TERM}|\S", regex.V1).findall  # punctuation says much about an act


class ActJudge:
    """Logistic regression on the TF-IDF of words and pairs of words, fitted to human replies."""

    def __init__(self, replies: Iterable[Turn]) -> None:
        texts, acts = zip(*((turn.content, turn.act) for turn in replies if turn.act), strict=True)
        self.pipeline = make_pipeline(
            TfidfVectorizer(
                tokenizer=_find_tokens, token_pattern=None, ngram_range=(1, 2), max_features=50_000
            ),
            LogisticRegression(C=4, max_iter=1000),
        ).fit(texts, acts)

    def __call__(self, texts: Sequence[str]) -> list[str]:
        return self.pipeline.predict(texts).tolist()


class ActAccuracy(Metric):
    """How often a `judge` sees in each of the `predictions` the act that `references` names."""

    def _compute(
        self, predictions: list[str], references: list[str], judge: ActJudge
    ) -> dict[str, Any]:
        hits = defaultdict(list)
        for seen, act in zip(judge(predictions), references, strict=True):
            hits[act].append(100 * (seen == act))
        return {
            "act_accuracy": fmean(hit for its_hits in hits.values() for hit in its_hits),
            "by_act": {act: fmean(its_hits) for act, its_hits in hits.items()},
        }
