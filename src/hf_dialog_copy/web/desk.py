"""The model that a server answers with, kept in step with its folder."""

import gc
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Event
from typing import TypeVar

import torch

from ..assistant import Completion, complete, suggest
from ..assistant.completions import completion_of, new_completer
from ..cases import save_cases
from ..dialogue import USER, Turn
from ..generation.completion import Completer
from ..modeling import DialogModel, load_model
from ..modeling.saving.commits import writing
from ..retrieval import CaseBank
from ..retrieval.pending import pending_names
from ..retrieval.storage import BANK_FOLDER, MANIFEST, read_manifest
from ..utils.allowance import Allowance
from ..utils.errors import InputError
from ..utils.lru import LRUCache
from ..utils.memory import release_freed_memory
from ..utils.precision import generation_precision
from ..utils.progress import logger

_CONVERSATIONS_KEPT, _PENDING_KEPT, _POLL_SECONDS = 128, 200, 0.5
_IDLE_SECONDS, _POLLS_TO_A_TRIM = 1, 10

Result = TypeVar("Result")
Conversation = tuple[str | None, tuple[Turn, ...]]  # an act, and the turns


class Desk:
    """The server has one for keystrokes, and its drafting process one that `drafts` and saves."""

    def __init__(self, name: str, drafts: bool) -> None:
        self.drafts = drafts
        self.name, self.folder = name, Path(name) if Path(name).is_dir() else None
        self._seen = self._stamp()
        # Every sent reply makes a new bank. The model would then read each agent's conversation
        # again, in mid-word. These are kept until the folder is saved.
        self._completers: LRUCache[tuple[object, Conversation], Completer] = LRUCache(
            _CONVERSATIONS_KEPT
        )
        self.last_used = 0.0
        self._warm: CaseBank | None = None
        self.model = self._loaded()

    def is_busy(self) -> bool:
        """Under load, the next request builds the indexes anyway, and for more replies at once."""
        return self.drafts and time.monotonic() - self.last_used < _IDLE_SECONDS

    def own_folder(self) -> Path:
        if not self.folder:
            raise InputError("A model from the Hub cannot be changed. Serve a copy in a folder.")
        return self.folder

    def has_read(self, conversation: Conversation) -> bool:
        return self._completers.get(self._key(conversation)) is not None

    def completer(self, conversation: Conversation) -> Completer:
        model, (act, turns) = self.model, conversation
        key = self._key(conversation)
        return self._completers.get_all([key], lambda _: [new_completer(model, [*turns], act)])[0]

    @torch.inference_mode()
    def complete(self, conversation: Conversation, typed: str) -> Completion:
        with generation_precision(self.model.device):
            return completion_of(self.completer(conversation), typed)

    def forget(self, conversation: Conversation) -> None:
        self._completers.discard(self._key(conversation))

    def edit(self, change: Callable[[DialogModel], Result]) -> Result:
        """Change the bank and save it. Raises `TimeoutError` while the folder is being trained."""
        model, folder = self.model, self.own_folder()
        with writing(folder, waits=False):
            if self._is_retrained(model):
                raise TimeoutError
            model.current_bank()
            result = change(model)
            save_cases(model, folder)
        return result

    def follow(self, stop: Event) -> None:
        """In the background, so that no request waits for a model to load."""
        polls = count(1)
        while self.folder and not stop.wait(_POLL_SECONDS):
            try:
                self._catch_up(self.folder)
                if next(polls) % _POLLS_TO_A_TRIM == 0:
                    release_freed_memory()
            except Exception as error:  # whatever is wrong there, the loaded model still serves
                logger.warning(f"Going on with the model as it was loaded. {error}")
                stop.wait(20 * _POLL_SECONDS)

    def _catch_up(self, folder: Path) -> None:
        if (stamp := self._stamp()) and stamp != self._seen:
            if self._is_retrained(self.model):
                self.model = self._loaded()
                logger.info(f"Now serving the new model in {self.name}.")
            self._completers.clear()
            self._seen = stamp
        if not self.is_busy():
            self._warmed(self.model)
        if self.drafts and len(pending_names(folder / BANK_FOLDER)) >= _PENDING_KEPT:
            with suppress(TimeoutError):
                self.edit(lambda model: None)

    def _loaded(self) -> DialogModel:
        model = load_model(self.name)
        if not self.drafts:  # keystrokes wait while sent replies are taken in
            model.pending_allowance = Allowance(share=0.02, burst=1.5)
        self._warmed(model)
        gc.unfreeze()  # so that an earlier model can go
        gc.collect()
        gc.freeze()  # or each full collection would stop every request to scan all this
        return model

    def _warmed(self, model: DialogModel) -> DialogModel:
        """A new bank builds its indexes at its first use, which should not be an agent's."""
        if (bank := model.current_bank()) is not self._warm:
            chat = [{"role": USER, "content": "Hello"}]
            suggest(model, chat, 1) if self.drafts else complete(model, chat, "Hello, how ")
            self._warm = bank
        return model

    def _is_retrained(self, model: DialogModel) -> bool:
        saved = read_manifest(self.own_folder() / BANK_FOLDER).get("model") or {}
        return saved.get("digest") != model.config.digest

    def _key(self, conversation: Conversation) -> tuple[object, Conversation]:
        return (id(self.model), self._stamp()), conversation

    def _stamp(self) -> object:
        with suppress(OSError):
            status = Path(self.name, BANK_FOLDER, MANIFEST).stat()
            return status.st_ino, status.st_mtime_ns
        return None
