"""Metrics on the words of replies: BLEU, ROUGE and distinct-n."""

from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar
from unicodedata import normalize

import regex
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import Tokenizer

from ..text import UNSPACED
from .metrics import TEXT, Metric, terms_of

_UNSPACED = regex.compile(rf"{UNSPACED}\p{{M}}*")


class Bleu(Metric):
    """sacreBLEU's corpus BLEU-4, lower-cased. Scripts without spaces are split by character."""

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, float]:
        metric = bleu_for(references)
        return {"bleu": metric.corpus_score(list(predictions), [list(references)]).score}


def bleu_for(references: Sequence[str]) -> sacrebleu.BLEU:
    with_han = sum(1 for reference in references if regex.search(r"\p{Han}", reference))
    tokens = "zh" if 2 * with_han > len(references) else "13a"
    metric = sacrebleu.BLEU(lowercase=True, force=True, tokenize=tokens)
    stock = metric.tokenizer  # it takes a whole line of Thai or kana for one word
    metric.tokenizer = lambda text: stock(_UNSPACED.sub(r" \g<0> ", normalize("NFC", text)))
    return metric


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
    """Mean ROUGE-1 and ROUGE-L F1, without stemming, over words or, without spaces, characters."""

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
