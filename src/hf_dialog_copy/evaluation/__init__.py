from .act_accuracy import ActAccuracy, ActJudge
from .drafting import Draft, draft_replies, drafts_of, examples_in
from .embedding import EmbeddingSimilarity, learn_vectors, vectors_for
from .said import suggestions_said
from .scoring import report, score
from .tables import as_text
from .typing_saved import typing_saved
from .wording import Bleu, Distinct, Rouge

__all__ = [
    "ActAccuracy",
    "ActJudge",
    "Bleu",
    "Distinct",
    "Draft",
    "EmbeddingSimilarity",
    "Rouge",
    "as_text",
    "draft_replies",
    "drafts_of",
    "examples_in",
    "learn_vectors",
    "report",
    "score",
    "suggestions_said",
    "typing_saved",
    "vectors_for",
]
