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

from .desk import Desk

Result = TypeVar("Result")
_desk: Desk  # in that process


class Drafter:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.ready = self._pool.submit(_open, self._folder)

    def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """`work(desk, *arguments)`, which must be a module's own function."""
        pool = self._pool
        try:
            return pool.submit(_call, work, *arguments).result()
        except BrokenProcessPool:  # it was killed, perhaps for memory
            if pool is self._pool:
                self._start()
            raise TimeoutError from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _open(folder: str) -> None:
    global _desk
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server stops it
    Thread(target=_end_with_server, daemon=True).start()
    torch.set_num_threads(1)
    _desk = Desk(folder, drafts=True)
    Thread(target=_desk.follow, args=[Event()], daemon=True).start()


def _call(work: Callable[..., Result], *arguments: Any) -> Result:
    _desk.last_used = time.monotonic()
    return work(_desk, *arguments)


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
