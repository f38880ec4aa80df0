"""The whole job: read, prepare, train, save."""

import os
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

import torch
from transformers import set_seed

from ..cache import digest
from ..dataset_scripts import Corpus, ReadOptions, Source, read_corpus, read_validation
from ..errors import InputError, failure_named
from ..garbage import collector_paused
from ..modeling import MODELS, DialogModel, load_model, model_type_of
from ..modeling.baselines.hae import HAEModel
from ..modeling.commits import writing
from ..progress import say
from ..retrieval.stale_indexes import note_indexes
from .checkpoints import Checkpoints
from .continuing import check_continuable, grown, prepare_from
from .examples import Collator
from .initial_acts import start_acts
from .initial_words import initial_vectors, start_from
from .prepare import Prepared, prepare
from .reranking import AUTO, NONE, train_reranker, untrained_reranker
from .settings import TrainSettings
from .summary import summary_of
from .trainer import Arguments, DialogTrainer, arguments_for

_MAY_CHANGE_ON_RESUME = ("max_minutes", "resume", "overwrite", "reranker", "public", "private")


def train(
    data: Source,
    output: str | os.PathLike[str],
    validation: Source | None = None,
    settings: TrainSettings | None = None,
    options: ReadOptions | None = None,
) -> DialogModel:
    """Train a model on `data`, save it in `output` and return it. See `read_corpus` for sources."""
    settings, options = settings or TrainSettings(), options or ReadOptions()
    checkpoints, start = Checkpoints(Path(output)), settings.start_from
    checkpoints.check_writable(settings)
    if settings.resume and not settings.overwrite and checkpoints.is_finished:
        say(f"Training in {output} has already finished.")
        return load_model(os.fspath(output))

    if start and not settings.model:
        settings = replace(settings, model=model_type_of(os.fspath(start)))
    args = arguments_for(settings, checkpoints.folder)
    # The lock is held from start to end, or the save would undo any edit made meanwhile.
    with writing(checkpoints.output) if args.should_save else nullcontext():
        args.distributed_state.wait_for_everyone()
        checkpoints.check_writable(settings)  # another run may have been first
        model = _train(data, validation, settings, options, args, checkpoints)
    args.distributed_state.wait_for_everyone()  # until the model is saved
    say(f"Saved the model in {output}.")
    return model.eval()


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
    corpus, held_out = _read(data, validation, options, base.config.reply_role if base else None)
    run: dict[str, object] = {
        key: str(value)
        for key, value in asdict(settings).items()
        if key not in _MAY_CHANGE_ON_RESUME
    }
    run |= {"data": _digest(corpus), "validation": _digest(held_out), "processes": args.world_size}
    run["public or private phrases"] = digest([run["data"], settings.declared()])
    run["starting model"] = base and f"{len(base.case_bank)} cases, {base.config.vocab_size} words"
    if settings.resume:
        checkpoints.check_same_run(run)

    arguments = corpus.dialogues, held_out.dialogues if held_out else None, corpus.reply_role
    prepared = prepare_from(base, *arguments, settings) if base else prepare(*arguments, settings)
    if args.should_save:  # in case this run never ends
        note_indexes(checkpoints.output, prepared.bank.built_retriever)
    say(summary_of(prepared))
    if encoder := _reranker_encoder(prepared, settings):
        untrained_reranker(prepared.bank, encoder)  # if it cannot be had, say so before training
    model = grown(base, prepared) if base else _new_model(prepared, settings)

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
    if args.should_save:
        if encoder:
            bank = prepared.bank
            bank.reranker = train_reranker(
                bank, encoder, settings.max_minutes, settings.max_steps, settings.seed
            )
        from .model_card import card_files  # its libraries take seconds to import

        model.card_files = card_files(prepared, settings, trainer)
        model.save_pretrained(checkpoints.output)
        model.watch(checkpoints.output)
        checkpoints.remove()
    return model


def _new_model(prepared: Prepared, settings: TrainSettings) -> DialogModel:
    if vectors := initial_vectors(prepared, settings):
        prepared.config.embedding_size = size = len(next(iter(vectors.values())))
        say(f"  {len(vectors):,} words start from given vectors of {size} numbers")
    set_seed(settings.seed)
    with failure_named("make a model of these sizes"):
        model = MODELS[settings.kind](prepared.config).attach(prepared.tokenizer, prepared.bank)
        if settings.config:  # some of a user's sizes clash only once the model runs
            model(**Collator(model.vocabulary, model.config)(prepared.train[:1]))
    if vectors:
        start_from(vectors, model)
    if isinstance(model, HAEModel):
        start_acts(model)
    return model


def _reranker_encoder(prepared: Prepared, settings: TrainSettings) -> str | None:
    usual = AUTO if settings.recipe.reranker and prepared.config.num_cases else NONE
    encoder = settings.reranker or usual
    if settings.reranker == NONE:
        prepared.bank.reranker = None
    return None if encoder == NONE else encoder


@collector_paused()
def _read(
    data: Source, validation: Source | None, options: ReadOptions, usual_role: str | None
) -> tuple[Corpus, Corpus | None]:
    corpus = read_corpus(data, options, usual_role=usual_role).require_examples()
    say(f"Training data: {corpus.summary()}")
    role = corpus.reply_role
    if validation is None:
        held_out = read_validation(data, options, role)
    else:
        held_out = read_corpus(validation, options, usual_split="validation", usual_role=role)
    if held_out:
        if held_out.reply_role != role:
            raise InputError(f"The replying role, {role!r}, never speaks in the validation data.")
        say(f"Validation data: {held_out.require_examples().summary()}")
    return corpus, held_out


def _digest(corpus: Corpus | None) -> str | None:
    return digest([corpus.reply_role, *corpus.dialogues]) if corpus else None
