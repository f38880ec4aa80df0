"""Preparation time, serving memory, and how well a training step uses the processor."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.utils.flop_counter import FlopCounterMode

from hf_dialog_copy import CCNModel
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.training import TrainSettings
from hf_dialog_copy.training.examples import RunSampler, collator_for
from hf_dialog_copy.training.muon import Muon
from hf_dialog_copy.training.prepare import prepare

_SERVE = """
import sys, hf_dialog_copy
from pathlib import Path
from conversations import exchanges_in
from transformers import pipeline
pipe = pipeline("text-generation", model=sys.argv[1])
pipe([exchange.chat for exchange in exchanges_in(Path(sys.argv[2]))[:1024]], batch_size=64)
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def seconds_before_training(data: Path) -> list[float]:
    """From the start of the command to its first step: with an empty cache, and then again."""
    train = [
        sys.executable,
        "-m",
        "hf_dialog_copy",
        "train",
        data / "train.jsonl.gz",
        "--validation",
    ]
    seconds = []
    with TemporaryDirectory() as folder:
        for run in "ab":
            command = [*train, data / "validation.jsonl.gz", "--output", Path(folder, run)]
            environment, started = os.environ | {"HF_ASSETS_CACHE": folder}, time.monotonic()
            with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment) as process:
                shown = b""
                while b"Training:" not in shown:
                    if not (more := process.stderr.read1()):
                        raise RuntimeError(shown.decode())
                    shown += more
                seconds.append(time.monotonic() - started)
                process.kill()
    return seconds


def serving_gigabytes(model: Path, data: Path) -> float:
    """The peak of a fresh process that answers 1,024 conversations in batches of 64. Linux only."""
    command = [sys.executable, "-c", _SERVE, model.resolve(), data.resolve() / "test.jsonl.gz"]
    return int(subprocess.check_output(command, cwd=Path(__file__).parent)) * 1024 / 1e9


def matrix_product_rate() -> float:
    """The best float32 FLOP/s of `torch.mm` on square matrices."""
    matrix, seconds = torch.randn(1536, 1536), []
    for _ in range(10):
        started = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - started)
    return 2 * len(matrix) ** 3 / min(seconds)


def training_step(data: Path, steps: int = 15) -> tuple[float, float]:
    """A whole step's seconds, and the FLOPs of its forward and backward matrix products."""
    corpus, settings = read_corpus(data / "train.jsonl.gz"), TrainSettings()
    held_out = read_corpus(data / "validation.jsonl.gz").dialogues
    prepared = prepare(corpus.dialogues, held_out, corpus.reply_role, settings)
    prepared.config.dropout = 0.0  # as in the first two epochs
    model = CCNModel(prepared.config).train()
    collate, optimizer = (
        collator_for(prepared.tokenizer.get_vocab(), model.config),
        Muon(model, 1e-3, 0),
    )
    size = settings.recipe.batch_size
    drawn = [prepared.train[n] for n in RunSampler(prepared.train, 2 * steps * size, seed=0)]
    batches = [drawn[start : start + size] for start in range(0, len(drawn), size)]
    torch.set_flush_denormal(True)
    for half in (batches[:steps], batches[steps:]):  # the first warms up
        started = time.perf_counter()
        for batch in half:
            model(**collate(batch)).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        seconds = (time.perf_counter() - started) / steps
    torch.set_flush_denormal(False)

    counted = batches[-5:]
    # The counter cannot see into the fused LSTM kernel.
    with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
        for batch in counted:
            model(**collate(batch)).loss.backward()
    return seconds, counter.get_total_flops() / len(counted)
