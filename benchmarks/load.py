"""Agents who type at once against `dialog-copy serve`, on loopback. It works on a copy of MODEL.

python benchmarks/load.py MODEL DATA agents 10 20 40    # keystrokes' times for each number
python benchmarks/load.py MODEL DATA soak 50000         # errors and memory over many requests
python benchmarks/load.py MODEL DATA kill 5             # feedback that outlives so many kills

An agent asks for suggestions, reads for three seconds, and then types the true reply at five keys
a second, taking each completion that is right. Then they send it as feedback, and go on.
"""

import asyncio
import random
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import numpy as np
import psutil

from hf_dialog_copy import ReplyAssistant
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.modeling import load_model

SECONDS, KEY_SECONDS, READING_SECONDS = 60, 0.2, 3


class Client:
    def __init__(self, session: aiohttp.ClientSession, server: psutil.Process) -> None:
        self.session, self.server = session, server
        self.times: dict[str, list[float]] = defaultdict(list)
        self.statuses: Counter[int] = Counter()

    async def post(self, route: str, **body: object) -> dict:
        started = time.perf_counter()
        async with self.session.post(f"/v1/{route}", json=body) as response:
            answer = await response.json()
        self.times[route].append(1000 * (time.perf_counter() - started))
        self.statuses[response.status] += 1
        return answer

    async def work(self, examples: list, rng: random.Random, pace: float) -> None:
        await asyncio.sleep(pace * rng.uniform(0, 10))
        while True:
            chat, reply = rng.choice(examples)
            offered = (await self.post("suggest", messages=chat)).get("suggestions", [])
            await asyncio.sleep(pace * READING_SECONDS)
            done = 0
            while done < len(reply):
                pause = asyncio.create_task(asyncio.sleep(pace * KEY_SECONDS))
                text = (await self.post("complete", messages=chat, typed=reply[:done])).get("text")
                done += len(text) if text and reply.startswith(text, done) else 1
                await pause
            await self.post("feedback", messages=chat, offered=offered, sent=reply)

    def summary(self) -> str:
        parts = (
            f"{len(times):,} {route}: {np.percentile(times, [50, 95, 99]).round().tolist()} ms"
            for route, times in self.times.items()
        )
        return f"{'; '.join(parts)} (50, 95, 99%); statuses {dict(self.statuses)}"


@asynccontextmanager
async def served(folder: Path) -> AsyncIterator[Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "hf_dialog_copy", "serve", folder, "--port", str(port)]
    with subprocess.Popen(command) as server:
        try:
            async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
                while server.poll() is None:
                    with suppress(aiohttp.ClientError):
                        (await session.get("/health")).close()
                        break
                    await asyncio.sleep(0.2)
                yield Client(session, psutil.Process(server.pid))
        finally:
            server.kill()


async def agents(folder: Path, examples: list, count: int) -> None:
    async with served(folder) as client:
        working = asyncio.gather(
            *(client.work(examples, random.Random(n), 1) for n in range(count))
        )
        with suppress(TimeoutError):
            await asyncio.wait_for(working, SECONDS)
    print(f"{count} agents: {client.summary()}")


async def soak(folder: Path, examples: list, count: int) -> None:
    async with served(folder) as client:
        working = asyncio.gather(*(client.work(examples, random.Random(n), 0) for n in range(8)))
        for tenth in range(1, 11):
            while client.statuses.total() < tenth * count / 10:
                await asyncio.wait([working], timeout=0.1)
                assert not working.done(), working.exception()
            processes = client.server, *client.server.children()
            memory = sum(process.memory_info().rss for process in processes)
            print(f"{client.statuses.total():,}: {memory / 1e6:.0f} MB", flush=True)
        working.cancel()
        await asyncio.gather(working, return_exceptions=True)
    print(client.summary())


async def kill(folder: Path, examples: list, count: int) -> None:
    before, acknowledged = len(load_model(str(folder)).case_bank), 0

    async def send(client: Client) -> None:
        with suppress(aiohttp.ClientError):
            while True:
                chat, reply = random.choice(examples)
                await client.post("feedback", messages=chat, sent=reply)

    for _ in range(count):
        async with served(folder) as client:
            asyncio.get_running_loop().call_later(random.uniform(1, 4), client.server.kill)
            await asyncio.gather(*(send(client) for _ in range(4)))
        acknowledged += client.statuses[200]
    added, logged = (
        len(load_model(str(folder)).case_bank) - before,
        ReplyAssistant.from_pretrained(folder, lazy=True).stats().replies,
    )
    print(f"{acknowledged:,} acknowledged; {added:,} in the bank; {logged:,} in the statistics")


def main(model: str, data: str, test: str, *counts: str) -> None:
    chats = [
        dialogue.to_dict()["messages"] for dialogue in read_corpus(data, split="test").dialogues
    ]
    examples = [
        (chat[:n], message["content"])
        for chat in chats
        for n, message in enumerate(chat)
        if n and message["role"] == "assistant"
    ]
    for count in map(int, counts):
        with TemporaryDirectory() as scratch:
            folder = shutil.copytree(model, Path(scratch, "model"))
            asyncio.run(
                {"agents": agents, "soak": soak, "kill": kill}[test](folder, examples, count)
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
