"""Replies a second. The systems take turns on the same conversations, round after round."""

import random
import sys
import time
from collections.abc import Sequence

from systems import System

from hf_dialog_copy.generation import Chat

SINGLES, BATCH_SIZE = 20, 64


def seconds_per_reply(
    systems: dict[str, System], chats: Sequence[Chat], batch_size: int, rounds: int
) -> dict[str, list[float]]:
    """Each system's mean in each round. The first system's replies set the others' lengths."""
    count = max(SINGLES, batch_size)
    unseen = iter(random.Random(batch_size).sample(chats, (rounds + 1) * count))
    seconds: dict[str, list[float]] = {name: [] for name in systems}
    _round(systems, [[next(unseen), next(unseen)][:batch_size] for _ in range(3)])  # to warm up
    for _ in range(rounds):
        batches = [[next(unseen) for _ in range(batch_size)] for _ in range(count // batch_size)]
        for name, total in _round(systems, batches).items():
            seconds[name].append(total / count)
        print(".", end="", file=sys.stderr, flush=True)
    return seconds


def _round(systems: dict[str, System], batches: list[list[Chat]]) -> dict[str, float]:
    seconds, ours = {}, None
    for name, system in systems.items():
        started = time.perf_counter()
        replies = list(map(system, batches, ours or [[]] * len(batches)))
        seconds[name] = time.perf_counter() - started
        ours = ours or replies
    return seconds
