"""Keep a loaded model's cases current, without training.

These functions change the model, and its folder only once it is saved or `editing` ends.
`ReplyAssistant.from_pretrained` edits a folder directly.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from .assistant.assistant import assistant_of
from .dataset_scripts import ReadOptions, Source
from .dialogue import Answer, Example
from .generation.cases import add_states
from .inputs import Chat
from .modeling import DialogModel, load_model
from .modeling.saving.commits import read_whole, writing
from .modeling.saving.folder import CONFIG
from .retrieval import Reranker, indexer
from .retrieval.indexing import encoder_for, set_encoder
from .retrieval.stale_indexes import deleting_indexes
from .retrieval.storage import BANK_FOLDER
from .store.database import STORE_FILE
from .store.merging import Fork
from .utils.errors import InputError


def local_folder(name: str | os.PathLike[str]) -> Path:
    """A model folder to edit, once any first training in it has ended."""
    folder = Path(name)
    if not read_whole(folder, (folder / CONFIG).is_file):
        if not (folder / "checkpoints").is_dir():
            raise InputError(f"{folder} is not a model folder on this computer.")
        with writing(folder):
            pass
    return folder


@contextmanager
def editing(folder: str | os.PathLike[str], retriever: str | None = None) -> Iterator[DialogModel]:
    """The model in `folder`. Its edits are saved together at the end, and training waits till then.

    Args:
        folder: A model folder on this computer.
        retriever: A back end to index the cases with, in place of the saved one.

    Example:
        >>> with editing("my-model") as model:
        ...     summary = add_cases(model, [{"question": "Any vouchers?", "answer": "Yes."}])
    """
    with writing(folder := local_folder(folder)):
        model = load_model(os.fspath(folder), retriever, lazy_cases=True)
        yield model
        follower = model.follower
        store, has_store = follower.store, (folder / BANK_FOLDER / STORE_FILE).exists()
        if follower.is_reindexed or not has_store:
            model.save_pretrained(folder)
        elif isinstance(store, Fork):
            with deleting_indexes(folder):
                store.push()
            model.follow(folder)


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
    return _edited(model, assistant_of(model).add_cases(data, options))


def add_answers(
    model: DialogModel,
    data: Source,
    options: ReadOptions | None = None,
    *,
    scope: Mapping[str, str] | str | None = None,
    replace: bool = False,
) -> str:
    """Approve answers, which are stored and offered just as they are written, and summarise that.

    The arguments are those of `ReplyAssistant.add_answers`.

    Example:
        >>> model = load_model("my-model")
        >>> row = {"question": "Do you sell vouchers?", "answer": "Yes: call 0800 555 0199."}
        >>> add_answers(model, [row]).split(".")[0]
        'Approved 1 answers'
        >>> model.reply([[{"role": "user", "content": "do you sell vouchers"}]])
        ['Yes: call 0800 555 0199.']
    """
    added = assistant_of(model).add_answers(data, options, scope=scope, replace=replace)
    return _edited(model, added)


def list_answers(model: DialogModel) -> list[Answer]:
    """The approved answers, with their `id`, `text`, `questions`, `title`, `scope` and `version`.

    Example:
        >>> list_answers(load_model("my-model"))
        []
    """
    return assistant_of(model).answers()


def remove_cases(model: DialogModel, ids: Iterable[str]) -> str:
    """Take conversations or approved answers out of the bank, and summarise that.

    Args:
        ids: Their own ids, or those that a search shows. If one is unknown, none is removed.

    Example:
        >>> model = load_model("my-model")
        >>> remove_cases(model, [model.case_bank.dialogues[0].id]).split(".")[0]
        'Removed 1 dialogues'
    """
    return _edited(model, assistant_of(model).remove_cases(ids))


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
    return _edited(model, assistant_of(model).remove_customer(customer))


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
    return assistant_of(model).search_cases(chat, count)


def use_retriever(model: DialogModel, name: str, encoder: str | None = None) -> None:
    """Index the same cases with another back end.

    Args:
        name: `bm25`, `faiss`, `elasticsearch` or `opensearch`.
        encoder: A sentence-transformers model, for `faiss`.

    Example:
        >>> use_retriever(load_model("my-model"), "bm25")
    """
    model.follower.reindex(model.current_bank().indexed(indexer(name, encoder)))


def use_encoder(model: DialogModel, name: str) -> None:
    """Compare turns by another sentence encoder, and read all the cases again.

    Args:
        name: A sentence-transformers model, `auto` for the usual one, or `none`.

    Example:
        >>> use_encoder(load_model("my-model"), "none")
    """
    bank = copy(model.current_bank())
    set_encoder(bank, encoder_for(bank, name))
    add_states(model, bank)
    model.follower.reindex(bank)


def use_reranker(model: DialogModel, reranker: Reranker | None) -> None:
    """Reorder the back end's matches with this from now on, or with nothing."""
    bank = copy(model.current_bank())
    bank.reranker = reranker
    model.follower.reindex(bank)


def _edited(model: DialogModel, summary: str) -> str:
    """So that `model.case_bank` shows the edit."""
    if model.follower.is_loaded:
        model.current_bank()
    return summary
