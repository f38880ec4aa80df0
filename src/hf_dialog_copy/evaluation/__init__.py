from .metrics import Bleu, Rouge
from .scoring import Evaluation, evaluate_model, score

__all__ = ["Bleu", "Evaluation", "Rouge", "evaluate_model", "score"]
