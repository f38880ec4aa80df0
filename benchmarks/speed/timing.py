"""Seconds for a reply. The systems take turns on the same conversations, round after round."""

import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

from systems import System

from hf_dialog_copy.inputs import Chat

SINGLES, BATCH_SIZE = 20, 64

_system: System


class Contestant(ProcessPoolExecutor):
    """A system in a process of its own. Thread pools that share a process slow each other."""

    def __init__(self, make: Callable[..., System], *arguments: object) -> None:
        super().__init__(1, get_context("spawn"), _load, (make, *arguments))


def _load(make: Callable[..., System], *arguments: object) -> None:
    global _system
    _system = make(*arguments)


def _timed(batches: list[list[Chat]], like: list[list[str]]) -> tuple[list[list[str]], float]:
    started = time.perf_counter()
    return list(map(_system, batches, like)), time.perf_counter() - started


def seconds_per_reply(
    contestants: dict[str, Contestant], chats: Sequence[Chat], batch_size: int, rounds: int
) -> dict[str, list[float]]:
    """Each one's mean in each round. The first one's replies set the others' lengths."""
    count = max(SINGLES, batch_size)
    unseen = iter(random.Random(batch_size).sample(chats, (rounds + 1) * count))
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    _round(contestants, [[next(unseen), next(unseen)][:batch_size] for _ in range(2)])  # to warm up
    for _ in range(rounds):
        batches = [[next(unseen) for _ in range(batch_size)] for _ in range(count // batch_size)]
        for name, total in _round(contestants, batches).items():
            seconds[name].append(total / count)
    return seconds


def _round(contestants: dict[str, Contestant], batches: list[list[Chat]]) -> dict[str, float]:
    seconds, ours = {}, None
    for name, contestant in contestants.items():
        like = ours or [[]] * len(batches)
        replies, seconds[name] = contestant.submit(_timed, batches, like).result()
        ours = ours or replies
    return seconds


def spread(values: list[float]) -> str:
    return f"{median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def show(title: str, seconds: dict[str, list[float]]) -> None:
    print(f"\n{title}: ms a reply, and how many times ours that is; median (range) of rounds")
    ours = next(iter(seconds.values()))
    for name, its in seconds.items():
        ratios = [theirs / own for theirs, own in zip(its, ours, strict=True)]
        print(f"  {name:32}{spread([1000 * s for s in its]):30}{spread(ratios)}", flush=True)
