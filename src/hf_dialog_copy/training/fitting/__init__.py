"""Fits the few weights that depend on how the network does on conversations that it has not seen.

They rank the cases, weigh aligned copy against the network, choose among replies and calibrate
confidence. Each is drawn towards its default, so that a little validation data does no harm.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace

from ...dialogue import Example
from ...dialogue.sampling import some_examples
from ...evaluation.drafting import own_cases_of
from ...modeling import CCNModel, DialogModel
from ...utils.progress import logger
from .choice import fit_choice
from .completions import fit_least_worth
from .gate import fit_gate
from .ranking import fit_ranking

_FOR_RANKING, _FOR_GATE, _FOR_CHOICE, _FOR_COMPLETIONS = 600, 200, 250, 130


def fit_on_validation(model: DialogModel, examples: Sequence[Example]) -> list[tuple[Example, str]]:
    """Each step builds on those before it. Returns some examples with their first suggestions."""
    config = model.config

    def some(count: int) -> list[tuple[Example, list[range]]]:
        # A trial run of a few steps is not worth a minute of fitting.
        chosen = some_examples(examples, min(count, 2 * config.training_steps + 20))
        return list(zip(chosen, own_cases_of(chosen, model.case_bank), strict=True))

    config.choice = None  # so that every kind of candidate is gathered
    logger.info("Calibrating on the validation data")
    if config.num_cases:
        config.ranking = fit_ranking(model, some(_FOR_RANKING))
    if isinstance(model, CCNModel) and config.aligns_cases:
        fit_gate(model, some(_FOR_GATE))
    for_choice = some(_FOR_CHOICE)
    choice, replies = fit_choice(model, for_choice)
    if config.copies_words:
        choice = replace(choice, least_worth=fit_least_worth(model, some(_FOR_COMPLETIONS)))
    config.choice = asdict(choice)
    return [(example, reply) for (example, _), reply in zip(for_choice, replies, strict=True)]
