"""A model and a store, kept in step with their folder."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Self, TypeVar

from ..dialogue import Answer
from ..modeling import DialogModel, load_model, model_type_of
from ..modeling.saving.commits import read_whole, refuse_hub_cache, writing
from ..retrieval.approved import ApprovedAnswers
from ..retrieval.follower import background
from ..retrieval.stale_indexes import deleting_indexes
from ..retrieval.storage import BANK_FOLDER
from ..store import Entry, ModelInfo, Store, Transaction
from ..store.answers import put_vectors
from ..store.database import STORE_FILE
from ..store.schema import ANSWERS, CONVERSATIONS
from ..utils.errors import InputError

Result = TypeVar("Result")
Derived = tuple[dict[str, bytes], dict[str, bytes]]  # for conversations by key, and answers by id


class AssistantBase:
    """
    Args:
        model: Edits change only this loaded model, until it is saved. For edits that go straight
            to a folder, use `from_pretrained`.
    """

    def __init__(self, model: DialogModel | None) -> None:
        self._model, self._loading = model, Lock()
        self.name: str | None = None  # of the folder or Hub repository
        self._saved: Store | None = None
        self.reloads_at_once = True  # or else only in `reload`, so that no request waits for it
        self.derive_elsewhere: Callable[..., Derived] | None = None  # in place of `derive`

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], lazy: bool = False) -> Self:
        """Open a model folder, or a Hub repository, which cannot be edited.

        Args:
            lazy: Load the model and its cases only if they are needed. Most edits need neither.
        """
        assistant, folder = cls(None), Path(name).absolute()
        model_type_of(os.fspath(name))
        assistant.name = os.fspath(folder if folder.is_dir() else name)
        if folder.is_dir():
            assistant._saved = read_whole(folder, lambda: Store(folder / BANK_FOLDER / STORE_FILE))
        if not lazy:
            assistant.model.current_bank()
        return assistant

    @property
    def model(self) -> DialogModel:
        """The folder's latest."""
        if self._model is None or self.reloads_at_once:
            self.reload()
        assert self._model is not None
        return self._model

    @property
    def store(self) -> Store:
        saved = self._saved
        return saved if saved and saved.file and saved.file.exists() else self.model.follower.store

    def reload(self, prepare: Callable[[DialogModel], object] = lambda model: None) -> bool:
        """Load the model if it has been saved anew, `prepare` it, and say whether that was so."""
        if not (self.name and self._is_outdated()):
            return False
        with self._loading:
            if self._is_outdated():
                prepare(model := load_model(self.name, lazy_cases=True))
                self._model = model
        return True

    def _is_outdated(self) -> bool:
        if self._model is not None and self._saved:
            with suppress(OSError):  # the folder is gone, or has no store yet
                return self._saved.status().model.bank != self._model.follower.model.bank
        return self._model is None

    def _editable(self) -> Store:
        if self.name is None:
            return self.model.follower.fork()
        if not (self._saved and self._saved.file):
            raise InputError("A model from the Hub cannot be changed. Save a copy in a folder.")
        refuse_hub_cache(folder := Path(self.name))
        if not self._saved.file.exists():  # saving writes it
            with writing(folder, waits=self.reloads_at_once):
                if not self._saved.file.exists():
                    load_model(self.name).save_pretrained(folder)
        return self._saved

    def derive(
        self, model: ModelInfo, entries: list[Entry], answers: list[Answer], turns: list[str]
    ) -> Derived:
        """The arrays of new rows for that `model`'s store. Readers work out any that are missing.

        Args:
            turns: The `background` that the answers' thresholds are set by.
        """
        follower = self.model.follower
        if not follower.shares_encoders_with(model):
            return {}, {}
        arrays = follower.packed(entries, model.layout or {}, self.model.states_of)
        return arrays, ApprovedAnswers(answers, turns, follower.bank.encoder).packed

    def _commit(self, edit: Callable[[Transaction], Result]) -> Result:
        """Make an edit, whole or not at all.

        It is tried first, so that the arrays of its new rows can be worked out while the store is
        free for other writers.
        """
        store = self._editable()
        with store.writing(commits=False) as db:
            edit(db)
            model, start = db.model, db.before.version
            rows = db.changes(CONVERSATIONS, start)
            answers = [Answer.from_dict(r.data) for r in db.changes(ANSWERS, start) if r.data]
            turns = background(db) if answers else []
            # A server's index may hold what goes. After a sent reply, its readers replace it.
            folder = Path(self.name) if self.name and rows and db.is_correction else None
        entries, derive = [r.entry for r in rows if r.data], self.derive_elsewhere or self.derive
        arrays, vectors = derive(model, entries, answers, turns) if entries or answers else ({}, {})

        with deleting_indexes(folder), store.writing() as db:
            result = edit(db)
            if db.model == model:
                db.put_arrays(CONVERSATIONS, arrays)
                put_vectors(db, answers, vectors)
        return result


def refuse_if_retrained(db: Transaction, blanked_for: ModelInfo) -> None:
    """Conversations are blanked before their transaction, and a new model may have other rules."""
    if db.model.digest != blanked_for.digest:
        raise TimeoutError("The model has just been retrained. Try again.")
