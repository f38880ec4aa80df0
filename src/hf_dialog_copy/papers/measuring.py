"""Each example's part in each metric, so that any resample of the test set can be scored."""

from collections.abc import Sequence
from functools import cached_property

from ..evaluation import ActJudge, Draft, vectors_for
from ..evaluation.embedding import best_similarities
from ..evaluation.overlap import TrainingPairs
from ..evaluation.wording import bleu_for, rouge
from ..retrieval import CaseBank
from ..text.vectors import Vectors

# For each metric, a row for each example. BLEU's holds its counts; any other's, [value, weight].
Parts = dict[str, list[list[float]]]


class Scorer:
    """Made from the training data's bank, which is the same for every system of a comparison."""

    def __init__(self, bank: CaseBank, metrics: Sequence[str], word_vectors: str | None) -> None:
        self.bank, self.metrics, self.word_vectors = bank, metrics, word_vectors
        self.known = TrainingPairs(bank.cases)

    @cached_property
    def _judge(self) -> ActJudge:
        return ActJudge(case.reply for case in self.bank.cases)

    @cached_property
    def _learnt_vectors(self) -> Vectors:
        return vectors_for([], self.bank)

    def parts(self, drafts: Sequence[Draft]) -> Parts:
        references = [draft.example.reply.content for draft in drafts]
        pairs = list(zip(drafts, references, strict=True))
        parts: Parts = {}
        if "BLEU" in self.metrics:
            metric = bleu_for(references)
            scores = (metric.corpus_score([d.reply], [[truth]]) for d, truth in pairs)
            parts["BLEU"] = [[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in scores]
            rouges = [rouge(d.reply, truth) for d, truth in pairs]
            parts["ROUGE-1"], parts["ROUGE-L"] = (
                [[its[kind], 1] for its in rouges] for kind in ("rouge1", "rougeL")
            )
        if "GDY" in self.metrics:
            file = self.word_vectors
            vectors = vectors_for(drafts, self.bank, file) if file else self._learnt_vectors
            best = [best_similarities(d.samples, truth, vectors) for d, truth in pairs]
            for column, name in enumerate(("GDY", "AVG", "EXT")):
                parts[name] = [[its[column], 1] for its in best]
        if "ACC" in self.metrics:
            seen = zip(drafts, self._judge([draft.reply for draft in drafts]), strict=True)
            parts["ACC"] = [[100 * (act == d.act), d.act is not None] for d, act in seen]
        return parts
