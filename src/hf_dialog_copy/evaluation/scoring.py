"""Every score of a model's drafts: on all examples, and on those that training did not hold."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from statistics import fmean
from typing import Any

from ..modeling import DialogModel
from ..text.vectors import Vectors
from .act_accuracy import ActAccuracy, ActJudge
from .drafting import Draft
from .embedding import EmbeddingSimilarity
from .overlap import TrainingPairs
from .said import suggestions_said
from .vote import Vote
from .wording import Bleu, Distinct, Rouge, rouge

Scores = dict[str, Any]

_SHARES_ANSWERED = (25, 50, 75, 100)


def score(predictions: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """BLEU, ROUGE-1 and ROUGE-L, from 0 to 100, of `predictions` against one reference each.

    Example:
        >>> score(["It has shipped today."], ["It has shipped today."])
        {'bleu': 100.0, 'rouge1': 100.0, 'rougeL': 100.0}
    """
    texts = {"predictions": predictions, "references": references}
    return _rounded(Bleu().compute(**texts) | Rouge().compute(**texts))


def report(model: DialogModel, drafts: Sequence[Draft], vectors: Vectors | None = None) -> Scores:
    """What `dialog-copy evaluate --json` prints. The embedding metrics need `vectors`."""
    cases = model.case_bank.cases
    can_judge = any(d.act for d in drafts) and len({c.reply.act for c in cases} - {None}) > 1
    judge = ActJudge(case.reply for case in cases) if can_judge else None
    known = TrainingPairs(cases)
    unseen = [draft for draft in drafts if draft.example not in known]
    scores = unseen_scores = _scores(drafts, judge, vectors)
    if len(unseen) < len(drafts):
        unseen_scores = _scores(unseen, judge, vectors) if unseen else {}
    if drafts[0].suggestions:
        scores = scores | _deployment(drafts, Vote(cases))
    seen = 100 * (1 - len(unseen) / len(drafts))
    return _rounded(scores | {"seen_in_training": seen, "unseen": unseen_scores or None})


def _scores(drafts: Sequence[Draft], judge: ActJudge | None, vectors: Vectors | None) -> Scores:
    references = [draft.example.reply.content for draft in drafts]

    def of(replies: list[str], samples: list[list[str]]) -> Scores:
        scores = score(replies, references) | Distinct().compute(predictions=replies)
        if vectors is not None:
            metric = EmbeddingSimilarity()
            scores |= metric.compute(predictions=samples, references=references, vectors=vectors)
        return scores

    scores = of([d.reply for d in drafts], [d.samples for d in drafts])
    scores["replies"] = len(drafts)
    scores["baseline"] = of([d.nearest for d in drafts], [[d.nearest] for d in drafts])
    if judge and (labelled := [draft for draft in drafts if draft.act]):
        scores["acts"] = _act_scores(labelled, judge)
    return scores


def _deployment(drafts: Sequence[Draft], vote: Vote) -> Scores:
    """What an agent would get from the suggestions, and from a lookup with no model."""

    def of(some: Sequence[Draft], replies: Sequence[str] = ()) -> Scores:
        return score(replies or [d.reply for d in some], [d.example.reply.content for d in some])

    def best(draft: Draft) -> str:
        replies = (suggestion.reply for suggestion in draft.suggestions)
        return max(replies, key=lambda text: rouge(text, draft.example.reply.content)["rougeL"])

    def answered(some: Sequence[Draft]) -> Scores:
        confidence = fmean(draft.suggestions[0].confidence for draft in some)
        return {"share": 100 * len(some) / len(drafts), "confidence": confidence, **of(some)}

    ranked = sorted(drafts, key=lambda draft: -draft.suggestions[0].confidence)
    reliable = [draft for draft in drafts if draft.suggestions[0].is_reliable]
    kinds = Counter(draft.suggestions[0].kind for draft in drafts)
    return {
        "said": said_in(drafts),
        "best_of_three": of(drafts, list(map(best, drafts))),
        "vote": of(drafts, vote.replies([d.example for d in drafts], [d.own for d in drafts])),
        "by_confidence": [
            answered(ranked[: ceil(len(ranked) * s / 100)]) for s in _SHARES_ANSWERED
        ],
        "reliable": answered(reliable) if reliable else None,
        "kinds": {kind: 100 * count / len(drafts) for kind, count in kinds.most_common()},
    }


def said_in(drafts: Sequence[Draft]) -> Scores:
    shown = [[s.reply for s in draft.suggestions if s.is_reliable] for draft in drafts]
    return suggestions_said(shown, [draft.example.reply.content for draft in drafts])


def _act_scores(drafts: Sequence[Draft], judge: ActJudge) -> Scores:
    acts = [draft.act for draft in drafts]
    counts = dict(Counter(acts).most_common())

    def judged(texts: list[str]) -> Scores:
        return ActAccuracy().compute(predictions=texts, references=acts, judge=judge)

    return {
        "counts": counts,
        "model": judged([draft.reply for draft in drafts]),
        "human": judged([draft.example.reply.content for draft in drafts]),
        "predicted": 100 * fmean(draft.expected_act == draft.act for draft in drafts),
        "commonest": 100 * max(counts.values()) / len(drafts),
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return round(value, 2) if isinstance(value, float) else value
