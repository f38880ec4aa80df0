"""Keep a model's case bank current, without training."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from .dataset_scripts import ReadOptions, Source, read_answers, read_corpus
from .dialogue import Answer, Example, examples_of
from .dialogue.answers import superseded
from .generation.cases import add_states
from .inputs import Chat, read_chat
from .modeling import DialogModel, load_model
from .modeling.saving.commits import read_whole, staged, writing
from .modeling.saving.folder import CONFIG
from .retrieval import CaseBank, indexer, stored_id
from .retrieval.customers import is_of_customer
from .retrieval.indexing import encoder_for, set_encoder
from .retrieval.ingest import earlier_copies, in_model_roles, ingest
from .retrieval.stale_indexes import note_indexes
from .retrieval.storage import BANK_FOLDER, read_manifest, save_bank
from .retrieval.watcher import UPDATING
from .utils.errors import InputError
from .utils.memory import gc_disabled
from .utils.progress import logger


@contextmanager
def editing(folder: str | os.PathLike[str], retriever: str | None = None) -> Iterator[DialogModel]:
    """The model in `folder`. Its bank is saved at the end, and other writers wait until then.

    Args:
        folder: A model folder on this computer.
        retriever: A back end to index the cases with, in place of the saved one.

    Example:
        >>> with editing("my-model") as model:
        ...     summary = add_cases(model, [{"question": "Any vouchers?", "answer": "Yes."}])
    """
    folder = Path(folder)
    if not (read_whole(folder, (folder / CONFIG).is_file) or (folder / "checkpoints").is_dir()):
        raise InputError(f"{folder} is not a model folder on this computer.")
    with writing(folder):
        model = load_model(os.fspath(folder), retriever=retriever)
        yield model
        save_cases(model, folder)


def save_cases(model: DialogModel, folder: Path) -> None:
    """Replace the bank in the model's own `folder`, whose lock the caller holds."""
    bank, saved = model.case_bank, folder / BANK_FOLDER
    with staged(folder) as scratch:
        note_indexes(folder, bank.retriever)
        save_bank(bank, scratch / BANK_FOLDER, saved, read_manifest(saved).get("model"))
    with UPDATING:
        model.case_bank = bank
        model.watch(folder)


@gc_disabled()
def add_cases(model: DialogModel, data: Source, options: ReadOptions | None = None) -> str:
    """Blank conversations as training would, use them from the next reply on, and summarise that.

    Args:
        data: Any source that `read_corpus` takes.
        options: The flags for reading files.

    Example:
        >>> model = load_model("my-model")
        >>> add_cases(model, [{"question": "Any gift wrap?", "answer": "Yes."}]).split(".")[0]
        'Added 1 dialogues'
    """
    config, bank = model.config, model.current_bank()
    if not config.num_cases:
        raise InputError("This model reads no similar cases. Teach it with `train --from` instead.")
    corpus = read_corpus(data, options, usual_role=config.reply_role).require_examples()
    logger.info(corpus.summary())
    dialogues = [
        in_model_roles(dialogue, corpus.reply_role, config)
        for dialogue in corpus.dialogues
        if any(examples_of(dialogue, corpus.reply_role))
    ]
    new = [
        (dialogue, places)
        for dialogue, places in zip(dialogues, earlier_copies(bank, dialogues), strict=True)
        if all(len(bank.dialogues[place].turns) < len(dialogue.turns) for place in places)
    ]
    ingested = ingest([dialogue for dialogue, _ in new], config.reply_role, config, bank=bank)
    outdated = {place for _, places in new for place in places}
    _replace_bank(
        model, bank.edited(outdated, bank.as_next_edition(ingested.entries), ingested.policy)
    )

    taken = {d.id for place, d in enumerate(bank.dialogues) if place not in outdated}
    notes = {
        "had private details blanked": sum(any(d.private) for d in ingested.new),
        "were in the bank already": len(dialogues) - len(new),
        "replace a shorter copy of themselves": sum(bool(places) for _, places in new),
        "share their id with another dialogue, and removing that id takes out both": sum(
            stored_id(dialogue.id, config) in taken for dialogue, _ in new
        ),
    }
    added = f"Added {len(new):,} dialogues. The bank has {len(model.case_bank):,} cases."
    return _summary(added, notes)


def add_answers(
    model: DialogModel, data: Source, options: ReadOptions | None = None, replacing: str = ""
) -> str:
    """Approve answers, which are stored and offered just as they are written, and summarise that.

    An answer replaces an earlier one with its id or title, and takes over any of its questions.

    Args:
        data: A file, folder or list of records: questions with answers, or macros.
        replacing: The id of an answer that goes, with all its questions.

    Example:
        >>> model = load_model("my-model")
        >>> row = {"question": "Do you sell vouchers?", "answer": "Yes: call 0800 555 0199."}
        >>> add_answers(model, [row]).split(".")[0]
        'Approved 1 answers'
        >>> model.reply([[{"role": "user", "content": "do you sell vouchers"}]])
        ['Yes: call 0800 555 0199.']
    """
    bank, new = copy(model.current_bank()), read_answers(data, options)
    answers = superseded([old for old in bank.approved.answers if old.id != replacing], new)
    replaced = len(bank.approved) + len(new) - len(answers)
    bank.approve(answers)
    _replace_bank(model, bank)
    added = f"Approved {len(new):,} answers. The bank has {len(answers):,}."
    notes = {
        "earlier ones were replaced": replaced,
        "have no question, and are found by their own words": sum(not a.questions for a in new),
    }
    return _summary(added, notes)


def _summary(headline: str, notes: dict[str, int]) -> str:
    return "\n".join([headline, *(f"  {count:,} {note}" for note, count in notes.items() if count)])


def list_answers(model: DialogModel) -> list[Answer]:
    """The approved answers, each with its `id`, `text`, `questions` and `title`.

    Example:
        >>> list_answers(load_model("my-model"))
        []
    """
    return list(model.current_bank().approved.answers)


def remove_cases(model: DialogModel, ids: Iterable[str]) -> str:
    """Take conversations or approved answers out of the bank, and summarise that.

    Args:
        ids: Their own ids, or those that a search shows. If one is unknown, none is removed.

    Example:
        >>> model = load_model("my-model")
        >>> remove_cases(model, [model.case_bank.dialogues[0].id]).split(".")[0]
        'Removed 1 dialogues'
    """
    bank = model.current_bank()
    approved = {answer.id for answer in bank.approved.answers}
    known = {dialogue.id for dialogue in bank.dialogues} | approved
    stored = {
        its_id: its_id if its_id in known else stored_id(its_id, model.config)
        for its_id in map(str, [ids] if isinstance(ids, str) else ids)
    }
    if missing := [its_id for its_id in stored if stored[its_id] not in known]:
        raise InputError(
            f"Nothing was removed: the bank has no dialogue {', '.join(map(repr, missing))}. "
            "Those held out for validation were never in it. Where the data had no ids, "
            "`cases search` shows the ones to use."
        )
    unwanted = set(stored.values())
    unwanted_dialogues = unwanted - approved
    dropped = {place for place, d in enumerate(bank.dialogues) if d.id in unwanted_dialogues}
    if both := sorted(
        its_id
        for its_id in unwanted & approved
        if any(d.id == stored_id(its_id, model.config) for d in bank.dialogues)
    ):
        logger.info(f"{', '.join(both)} also names a dialogue. Run this again to remove that too.")
    bank = bank.edited(dropped) if dropped else copy(bank)
    if answers := unwanted & approved:
        bank.approve([answer for answer in bank.approved.answers if answer.id not in answers])
    _replace_bank(model, bank)
    removed = f"{len(dropped):,} dialogues" + f" and {len(answers):,} approved answers" * bool(
        answers
    )
    return f"Removed {removed}. The bank has {len(bank):,} cases."


def remove_customer(model: DialogModel, customer: str) -> str:
    """Take all of one customer's conversations out of the bank, and summarise that.

    Args:
        customer: Their e-mail address, or their id in the help desk.

    Example:
        >>> model = load_model("my-model")
        >>> row = {"question": "Any gift wrap?", "answer": "Yes.", "email": "ada@example.com"}
        >>> summary = add_cases(model, [row])
        >>> remove_customer(model, "Ada@example.com").split(".")[0]
        'Removed 1 dialogues'
    """
    bank = model.current_bank()
    dropped = {n for n, e in enumerate(bank.entries) if is_of_customer(e.customer, customer)}
    if not dropped:
        raise InputError(
            "Nothing was removed: no conversation in the bank is marked as that customer's. One is "
            "marked if its export gave that address or id, or the customer typed the address."
        )
    _replace_bank(model, bank := bank.edited(dropped))
    return f"Removed {len(dropped):,} dialogues. The bank has {len(bank):,} cases."


def search_cases(model: DialogModel, chat: Chat, count: int | None = None) -> list[Example]:
    """The cases that the search back end finds for a conversation.

    Args:
        chat: Messages, each with a `role` and a `content`.
        count: By default 3, or as many as the network attends to.

    Example:
        >>> chat = [{"role": "user", "content": "Where do I send a return?"}]
        >>> [case] = search_cases(load_model("my-model"), chat, count=1)
        >>> "returns desk" in case.reply.content
        True
    """
    config, bank = model.config, model.current_bank()
    usual = config.num_cases if config.attends_to_cases else 3
    return bank.search([read_chat(chat, config)], count or usual)[0]


def use_retriever(model: DialogModel, name: str, encoder: str | None = None) -> None:
    """Index the same cases with another back end.

    Args:
        name: `bm25`, `faiss`, `elasticsearch` or `opensearch`.
        encoder: A sentence-transformers model, for `faiss`.

    Example:
        >>> use_retriever(load_model("my-model"), "bm25")
    """
    _replace_bank(model, model.current_bank().indexed(indexer(name, encoder)))


def use_encoder(model: DialogModel, name: str) -> None:
    """Compare turns by another sentence encoder, and read all the cases again.

    Args:
        name: A sentence-transformers model, `auto` for the usual one, or `none`.

    Example:
        >>> use_encoder(load_model("my-model"), "none")
    """
    bank = copy(model.current_bank())
    set_encoder(bank, encoder_for(bank, name))
    if model.config.num_cases:
        add_states(model, bank, anew=True)
    _replace_bank(model, bank)


def _replace_bank(model: DialogModel, bank: CaseBank) -> None:
    add_states(model, bank)
    with UPDATING:
        old, model.case_bank = model.case_bank, bank
    # Before any save: a kill in between then leaves no removed dialogue behind on a server.
    old.retriever.delete_unless_used_by(bank.retriever)
