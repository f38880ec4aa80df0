"""Fits the few weights that depend on how the network does on conversations that it has not seen.

They rank the cases, weigh aligned copy against the network, choose among replies and calibrate
confidence. Each is drawn towards its default, so that a little validation data does no harm.
"""

from collections.abc import Sequence
from dataclasses import asdict

from ...dialogue import Example
from ...dialogue.sampling import some_examples
from ...evaluation.drafting import own_cases_of
from ...modeling import CCNModel, DialogModel
from ...utils.progress import logger
from .choice import fit_choice
from .gate import fit_gate
from .ranking import fit_ranking

_FOR_RANKING, _FOR_GATE, _FOR_CHOICE = 700, 200, 300


def fit_on_validation(model: DialogModel, examples: Sequence[Example]) -> None:
    """Each step builds on those before it."""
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
    config.choice = asdict(fit_choice(model, some(_FOR_CHOICE)))
