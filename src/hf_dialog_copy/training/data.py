"""Reads the training and validation data."""

from ..dataset_scripts import Corpus, ReadOptions, Source, read_corpus, read_validation
from ..utils.errors import InputError
from ..utils.memory import gc_disabled
from ..utils.progress import logger


@gc_disabled()
def read_splits(
    data: Source, validation: Source | None, options: ReadOptions, usual_role: str | None
) -> tuple[Corpus, Corpus | None]:
    corpus = read_corpus(data, options, usual_role=usual_role).require_examples()
    logger.info(f"Training data: {corpus.summary()}")
    role = corpus.reply_role
    if validation is None:
        held_out = read_validation(data, options, role)
    else:
        held_out = read_corpus(validation, options, usual_split="validation", usual_role=role)
    if held_out:
        if held_out.reply_role != role:
            raise InputError(f"The replying role, {role!r}, never speaks in the validation data.")
        logger.info(f"Validation data: {held_out.require_examples().summary()}")
    return corpus, held_out
