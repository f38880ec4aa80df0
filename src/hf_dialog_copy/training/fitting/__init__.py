"""Fits the few weights that depend on how the network does on conversations that it has not seen.

They rank the cases, weigh aligned copy against the network, and give each suggestion its chance.
Each is drawn towards where it started, so that a little validation data does no harm.
"""

from collections.abc import Sequence

import torch

from ...assistant.drafts import Drafting
from ...dialogue import Example
from ...dialogue.sampling import some_examples
from ...evaluation.drafting import own_cases_of, prompt_of
from ...modeling import CCNModel, DialogModel
from ...text import Text
from ...utils.precision import generation_precision
from ...utils.progress import logger, progress_bar
from ..examples import TrainingExample
from .choice import fit_choice, were_said
from .completions import fit_least_worth
from .gate import fit_gate
from .ranking import fit_ranking

_FOR_RANKING, _FOR_GATE, _FOR_CHOICE, _FOR_COMPLETIONS = 600, 200, 500, 130


def fit_on_validation(model: DialogModel, items: Sequence[TrainingExample]) -> None:
    """Each step builds on those before it."""
    config, by_reply = model.config, {id(item.example.reply): item for item in items}

    def some(count: int) -> list[tuple[Example, list[range]]]:
        # A trial run of a few steps is not worth a minute of fitting.
        count = min(count, 2 * config.training_steps + 20)
        chosen = some_examples((item.example for item in items), count)
        return list(zip(chosen, own_cases_of(chosen, model.case_bank), strict=True))

    logger.info("Calibrating on the validation data")
    if config.num_cases:
        config.ranking = fit_ranking(model, some(_FOR_RANKING))
    if isinstance(model, CCNModel) and config.aligns_cases:
        fit_gate(model, some(_FOR_GATE))

    features, labels, examples = [], [], some(_FOR_CHOICE if config.num_cases else _FOR_CHOICE // 2)
    with torch.inference_mode(), generation_precision(model.device):
        for example, own in progress_bar(examples, "Drafting replies", len(examples)):
            drafting = Drafting(model, prompt_of(example, config), None, own, rerank=False)
            item, pool = by_reply[id(example.reply)], drafting.pool(1)
            assert pool  # only a follow-up can have none
            blanked = Text.of(item.template).blanked(item.private)
            features.append(pool.features)
            labels.append(were_said(drafting, pool, example.reply._replace(content=blanked)))
    config.choice = fit_choice(features, labels, config.choice)
    if config.copies_words:
        config.choice["least_worth"] = fit_least_worth(model, some(_FOR_COMPLETIONS))
