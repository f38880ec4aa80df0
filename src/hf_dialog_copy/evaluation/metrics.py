"""BLEU and ROUGE as `evaluate` metrics that need no network. All scores run from 0 to 100."""

import re
from statistics import fmean

import datasets
import evaluate
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import Tokenizer

_HAN = "\u3400-\u9fff"


class _TextMetric(evaluate.Metric):
    def __init__(self) -> None:
        super().__init__(keep_in_memory=True)  # no copy of the texts in a cache folder

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=self.__doc__,
            citation="",
            features=datasets.Features(predictions=text, references=text),
        )


class Bleu(_TextMetric):
    """sacreBLEU's corpus BLEU-4, lower-cased. Mostly Chinese references are split by character."""

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, float]:
        with_han = sum(1 for reference in references if re.search(f"[{_HAN}]", reference))
        tokens = "zh" if 2 * with_han > len(references) else "13a"
        metric = sacrebleu.BLEU(lowercase=True, force=True, tokenize=tokens)
        return {"bleu": metric.corpus_score(list(predictions), [list(references)]).score}


class _WordsAndCharacters(Tokenizer):
    """The stock tokenizer keeps only a-z and digits, so it scores Chinese 0."""

    def tokenize(self, text: str) -> list[str]:
        return re.findall(r"[^\W_]+", re.sub(f"[{_HAN}]", r" \g<0> ", text.lower()))


class Rouge(_TextMetric):
    """Mean ROUGE-1 and ROUGE-L F1, without stemming, over words or Chinese characters."""

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, float]:
        kinds = ["rouge1", "rougeL"]
        scorer = RougeScorer(kinds, tokenizer=_WordsAndCharacters())
        scores = list(map(scorer.score, references, predictions))
        return {kind: 100 * fmean(score[kind].fmeasure for score in scores) for kind in kinds}
