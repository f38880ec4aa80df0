"""Each kind of work has threads and a queue of its own, so a keystroke never waits for a draft."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import HTTPException

Result = TypeVar("Result")


class Lane:
    """Used from the event loop alone, so its count needs no lock."""

    def __init__(self, name: str, threads: int, capacity: int) -> None:
        self.name, self.capacity, self.count = name, capacity, 0
        self._threads = ThreadPoolExecutor(threads, name)

    async def run(self, work: Callable[[], Result]) -> Result:
        if self.count >= self.capacity:
            message = f"The server is busy: {self.count} {self.name} are waiting. Try again."
            raise HTTPException(429, message, {"Retry-After": "1"})
        self.count += 1
        try:
            return await asyncio.wrap_future(self._threads.submit(work))
        finally:
            self.count -= 1


class Lanes:
    def __init__(self) -> None:
        self.keystrokes = Lane("completions", threads=1, capacity=128)
        self.openings = Lane("first completions", threads=1, capacity=32)
        self.drafts = Lane("drafts", threads=1, capacity=32)
        self.feedback = Lane("sent replies", threads=2, capacity=64)
        self.reports = Lane("reports", threads=1, capacity=8)
        self.edits = Lane("edits", threads=1, capacity=8)
