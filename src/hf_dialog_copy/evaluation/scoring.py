"""Scores a model's replies beside the nearest past reply, which needs no training."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..dataset_scripts import Corpus
from ..dialogue import Turn, examples_of
from ..generation import as_chat
from ..modeling import DialogModel
from ..progress import progress_bar
from .metrics import Bleu, Rouge

_BATCH_SIZE = 64


@dataclass
class Evaluation:
    predictions: list[str]  # in the data's order
    references: list[str]
    scores: dict[str, float]
    baseline: dict[str, float]


def score(predictions: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    texts = {"predictions": predictions, "references": references}
    scores = Bleu().compute(**texts) | Rouge().compute(**texts)
    return {name: round(value, 2) for name, value in scores.items()}


def evaluate_model(model: DialogModel, corpus: Corpus) -> Evaluation:
    """Draft a reply for every example. None gets a case from its own dialogue."""
    config, bank = model.config, model.case_bank
    dialogues = corpus.require_examples().dialogues
    examples = [
        (example, own)
        for dialogue, own in zip(dialogues, bank.own_cases(dialogues), strict=True)
        for example in examples_of(dialogue, corpus.reply_role)
    ]

    def in_model_roles(turn: Turn) -> Turn:
        return turn._replace(role=config.reply_role) if turn.role == corpus.reply_role else turn

    predictions, nearest = [], []
    with progress_bar(None, "Drafting replies", len(examples)) as bar:
        for start in range(0, len(examples), _BATCH_SIZE):
            chats, cases = [], []
            for example, own in examples[start : start + _BATCH_SIZE]:
                context = list(map(in_model_roles, example.context(config.max_turns)))
                found = bank.search(context, max(1, config.num_cases), own)
                nearest.append(found[0].reply.content if found else "")
                chats.append(as_chat(context, config))
                cases.append(
                    [as_chat(c.turns(config.case_turns), config) for c in found[: config.num_cases]]
                )
            predictions += model.reply(chats, cases=cases)
            bar.update(len(chats))

    references = [example.reply.content for example, _ in examples]
    return Evaluation(
        predictions, references, score(predictions, references), score(nearest, references)
    )
