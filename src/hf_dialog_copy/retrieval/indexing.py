"""Gives a bank the sentence encoder and the views that its cases are ranked by."""

from dataclasses import replace

from ..utils.errors import InputError
from ..utils.progress import logger
from .bank import CaseBank
from .encoder import NO_ENCODER, USUAL_ENCODER, SentenceEncoder, usual_encoder
from .meaning import Meaning

# With more cases the model's own states find them well, and encoding would take many minutes.
_MAX_CASES_ENCODED = 20_000


def encoder_for(bank: CaseBank, name: str | None) -> SentenceEncoder | None:
    """The encoder of that `name`. With no name, the usual one if the model aligns its cases."""
    if name == NO_ENCODER or not (name or bank.config.aligns_cases):
        return None
    if name and name != USUAL_ENCODER:
        return SentenceEncoder.named(name)
    try:
        return SentenceEncoder.named(usual_encoder([case.context(1) for case in bank.cases]))
    except (InputError, ConnectionError) as error:
        if name:
            raise
        reason = str(error).splitlines()[0]
        logger.warning(f"Going on without a sentence encoder, as with --encoder none. {reason}")
        return None


def set_encoder(bank: CaseBank, encoder: SentenceEncoder | None) -> None:
    bank.encoder = encoder
    if bank.config.num_cases:
        is_wanted = encoder and 0 < len(bank) <= _MAX_CASES_ENCODED
        meaning = Meaning.fit(bank.cases, encoder) if encoder and is_wanted else None
        bank.views = replace(bank.views, meaning=meaning)
    bank.approved = bank.approved.by(encoder)
