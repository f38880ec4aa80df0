"""Metrics on the words of replies: BLEU, ROUGE and distinct-n."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar

import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import Tokenizer

from .metrics import HAN, TEXT, Metric, terms_of


class Bleu(Metric):
    """sacreBLEU's corpus BLEU-4, lower-cased. Mostly Chinese references are split by character."""

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, float]:
        metric = bleu_for(references)
        return {"bleu": metric.corpus_score(list(predictions), [list(references)]).score}


def bleu_for(references: Sequence[str]) -> sacrebleu.BLEU:
    with_han = sum(1 for reference in references if re.search(f"[{HAN}]", reference))
    tokens = "zh" if 2 * with_han > len(references) else "13a"
    return sacrebleu.BLEU(lowercase=True, force=True, tokenize=tokens)


class _WordsAndCharacters(Tokenizer):
    """The stock tokenizer keeps only a-z and digits, so it scores Chinese 0."""

    def tokenize(self, text: str) -> list[str]:
        return terms_of(text)


_ROUGE_KINDS = ["rouge1", "rougeL"]
_SCORER = RougeScorer(_ROUGE_KINDS, tokenizer=_WordsAndCharacters())


def rouge(prediction: str, reference: str) -> dict[str, float]:
    scores = _SCORER.score(reference, prediction)
    return {kind: 100 * scores[kind].fmeasure for kind in _ROUGE_KINDS}


class Rouge(Metric):
    """Mean ROUGE-1 and ROUGE-L F1, without stemming, over words or Chinese characters."""

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, float]:
        scores = list(map(rouge, predictions, references))
        return {kind: fmean(score[kind] for score in scores) for kind in _ROUGE_KINDS}


class Distinct(Metric):
    """Of all words, pairs of words and whole replies, the share that are not repeats."""

    FEATURES: ClassVar[dict[str, object]] = {"predictions": TEXT}

    def _compute(self, predictions: list[str]) -> dict[str, float]:
        replies = [tuple(terms_of(prediction)) for prediction in predictions]
        items = {
            f"distinct{n}": [r[i : i + n] for r in replies for i in range(len(r) - n + 1)]
            for n in (1, 2)
        } | {"distinct_replies": replies}
        return {name: 100 * len(set(all_)) / max(1, len(all_)) for name, all_ in items.items()}
