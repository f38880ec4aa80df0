"""Drafts in a process of its own. In a thread, they would hold the interpreter from keystrokes."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from threading import Event, Thread
from typing import Any, TypeVar

import torch

from ..assistant import Suggestions, suggest
from ..assistant.base import Derived
from ..modeling import DialogModel
from . import schemas
from .upkeep import GREETING, Upkeep

Result = TypeVar("Result")
_IDLE_SECONDS = 1
_upkeep: Upkeep  # these two are that process's
_last_used = 0.0


class Drafter:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.ready = self._pool.submit(_open, self._folder)

    def suggest(self, request: schemas.DraftRequest, count: int, typed: str = "") -> Suggestions:
        return self._call(_suggest, request, count, typed)

    def derive(self, *arguments: Any) -> Derived:
        """`ReplyAssistant.derive`, which runs the encoder."""
        return self._call(_derive, *arguments)

    def _call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        pool = self._pool
        try:
            return pool.submit(work, *arguments).result()
        except BrokenProcessPool:  # it was killed, perhaps for memory
            if pool is self._pool:
                self._start()
            raise TimeoutError from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _open(folder: str) -> None:
    global _upkeep
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server stops it
    Thread(target=_end_with_server, daemon=True).start()
    torch.set_num_threads(1)
    _upkeep = Upkeep(folder, _warm)
    Thread(target=_upkeep.run, args=[Event(), _is_busy], daemon=True).start()


def _warm(model: DialogModel) -> None:
    suggest(model, GREETING, 1)
    model.case_bank.approved.warm_up()


def _is_busy() -> bool:
    return time.monotonic() - _last_used < _IDLE_SECONDS


def _suggest(request: schemas.DraftRequest, count: int, typed: str) -> Suggestions:
    global _last_used
    _last_used = time.monotonic()
    return _upkeep.assistant.suggest(request.chat, count, request.act, typed, **request.options)


def _derive(*arguments: Any) -> Derived:
    return _upkeep.assistant.derive(*arguments)


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
