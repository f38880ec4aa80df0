"""The order of a training run: read, prepare, train, save."""

import json
import os
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import torch

from ..configuration import DialogConfig
from ..dataset_scripts import ReadOptions, Source
from ..generation.cases import add_states
from ..modeling import DialogModel, load_model, model_type_of
from ..modeling.saving.commits import writing
from ..modeling.saving.folder import CONFIG
from ..retrieval.indexing import encoder_for, set_encoder
from ..retrieval.stale_indexes import note_indexes
from ..retrieval.storage import back_end_of
from ..utils.progress import logger
from .arguments import Arguments, arguments_for
from .checkpoints import Checkpoints, describe_run
from .continuing import check_continuable, prepare_from
from .corrections import Corrections
from .data import read_splits
from .initial_model import new_model
from .prepare import Prepared, prepare
from .reranking import reranker_to_train, train_reranker
from .settings import TrainSettings
from .summary import summary_of
from .trainer import DialogTrainer


def train(
    data: Source,
    output: str | os.PathLike[str],
    validation: Source | None = None,
    settings: TrainSettings | None = None,
    options: ReadOptions | None = None,
) -> DialogModel:
    """Train a model, save it and return it.

    Args:
        data: Any source that `read_corpus` takes.
        output: The folder to save in.
        validation: By default, the data's own validation split or a tenth of its conversations.
        settings: The flags of `dialog-copy train`.
        options: The flags for reading files.

    Example:
        >>> from hf_dialog_copy.sample import sample_chats
        >>> model = train(sample_chats(20), "new-model", settings=TrainSettings(max_steps=2))
        >>> model.config.training_steps
        2
    """
    settings, options = settings or TrainSettings(), options or ReadOptions()
    checkpoints, start = Checkpoints(Path(output)), settings.start_from
    checkpoints.check_writable(settings)
    if settings.resume and not settings.overwrite and checkpoints.is_finished:
        logger.info(f"Training in {output} has already finished.")
        return load_model(os.fspath(output))

    if start and not settings.model:
        settings = replace(settings, model=model_type_of(os.fspath(start)))
    args = arguments_for(settings, checkpoints.folder)
    # The lock is held from start to end, so that no other run or save comes in between.
    with writing(checkpoints.output) if args.should_save else nullcontext():
        args.distributed_state.wait_for_everyone()
        checkpoints.check_writable(settings)  # another run may have been first
        model = _train(data, validation, settings, options, args, checkpoints)
    args.distributed_state.wait_for_everyone()  # until the model is saved
    logger.info(f"Saved the model in {output}.")
    return model.eval() if args.should_save else load_model(os.fspath(output))


def _train(
    data: Source,
    validation: Source | None,
    settings: TrainSettings,
    options: ReadOptions,
    args: Arguments,
    checkpoints: Checkpoints,
) -> DialogModel:
    base = None
    if settings.start_from:  # a back end that is about to be replaced gets no new index
        base = load_model(os.fspath(settings.start_from), "bm25" if settings.retriever else None)
        check_continuable(base, settings)
    settings = _with_raised_bar(settings, checkpoints.output)
    kept = Corrections(checkpoints.output, base, settings)
    corpus, held_out = read_splits(
        data, validation, options, base.config.reply_role if base else None
    )
    corpus, held_out = kept.applied_to(corpus), held_out and kept.applied_to(held_out)
    run = describe_run(settings, [corpus, held_out], base, args.world_size, kept.policy)
    if settings.resume:
        checkpoints.check_same_run(run)

    arguments = corpus.dialogues, held_out.dialogues if held_out else None, corpus.reply_role
    prepared = (
        prepare_from(base, *arguments, settings, kept.policy)
        if base
        else prepare(*arguments, settings, kept.policy)
    )
    if args.should_save:  # in case this run never ends
        note_indexes(checkpoints.output, back_end_of(prepared.bank.built_retriever))
    logger.info(summary_of(prepared))
    encoder = reranker_to_train(prepared.bank, settings)
    if settings.encoder or not base:
        set_encoder(
            prepared.bank,
            encoder_for(prepared.bank, settings.encoder) if args.should_save else None,
        )
    model = (
        base.with_vocabulary(prepared.tokenizer, prepared.bank)
        if base
        else new_model(prepared, settings)
    )

    state = args.distributed_state
    state.wait_for_everyone()  # until all have checked the output folder
    if args.should_save:
        checkpoints.begin(run, settings.resume)
    state.wait_for_everyone()
    trainer = DialogTrainer(model, args, prepared.train, prepared.validation, settings, checkpoints)
    torch.set_flush_denormal(True)  # attention's near-zero weights are slow on some processors
    try:
        trainer.run()
    finally:
        torch.set_flush_denormal(False)
    model.config.training_steps = trainer.state.global_step

    state.wait_for_everyone()  # until all have read the best checkpoint
    if encoder:
        limits = settings.max_minutes, settings.max_steps
        prepared.bank.reranker = train_reranker(prepared.bank, encoder, *limits, settings.seed)
    if args.should_save:
        _finish(model, prepared)
        from .model_card import card_files  # its libraries take seconds to import

        model.card_files = card_files(prepared, settings, trainer)
        kept.give_to(model, prepared)
        model.save_pretrained(checkpoints.output)
        model.follow(checkpoints.output)
        checkpoints.remove()
    return model


def _finish(model: DialogModel, prepared: Prepared) -> None:
    """All that needs the final weights."""
    from .fitting import fit_on_validation  # its libraries take seconds to import

    model.eval()
    add_states(model, model.case_bank)
    fit_on_validation(model, prepared.validation)


def _with_raised_bar(settings: TrainSettings, output: Path) -> TrainSettings:
    """Retraining must not offer more than the folder's model did, unless it is told to."""
    if settings.min_customers or not (settings.privacy and (output / CONFIG).is_file()):
        return settings
    with suppress(ValueError):
        least = json.loads((output / CONFIG).read_bytes()).get("min_customers", 0)
        if least > DialogConfig.min_customers:
            return replace(settings, min_customers=least)
    return settings
