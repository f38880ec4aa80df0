"""What an agent waits for, through each interface, with the bank multiplied to N cases if asked.

python benchmarks/waiting.py MODEL TEST [N]

Each way of drafting gets conversations of its own, so none finds its turns already encoded.
"""

import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np
from transformers import pipeline

from hf_dialog_copy import CaseBank, complete, suggest
from hf_dialog_copy.cases import add_cases
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.evaluation import examples_in
from hf_dialog_copy.inputs import as_chat
from hf_dialog_copy.modeling import DialogModel, load_model

CHATS, ADDED = 40, 100


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - started)


def show(title: str, times: list[float]) -> None:
    median, slow = np.percentile(times, [50, 95])
    print(f"{title:40}median {median:7.1f} ms, 95th percentile {slow:7.1f} ms", flush=True)


def multiply(model: DialogModel, cases: int) -> None:
    """The copies share the states that the model has worked out, and have no sentence vectors."""
    old, started = model.case_bank, time.perf_counter()
    copies = ceil(cases / len(old))
    model.case_bank = bank = CaseBank([*old.entries] * copies, model.config, policy=old.policy)
    bank.views = replace(bank.views, states=np.tile(old.views.states, (copies, 1)))
    print(f"Indexed {len(bank):,} cases in {time.perf_counter() - started:.0f} s")


def time_commands(folder: str, data: str) -> None:
    for command in (["--help"], ["convert", data], ["reply", folder, "Hello"]):
        started = time.perf_counter()
        subprocess.run(["dialog-copy", *command], capture_output=True, check=True)
        print(f"dialog-copy {command[0]:28}{time.perf_counter() - started:.1f} s")


def main(folder: str, data: str, cases: str = "") -> None:
    model, corpus = load_model(folder), read_corpus(data)
    if cases:
        multiply(model, int(cases))
    else:
        time_commands(folder, data)
    examples = random.Random(0).sample(examples_in(corpus, model.config), 4 * CHATS + 1)
    chats = [as_chat(x.context(model.config.max_turns), model.config) for x in examples]
    first = milliseconds(suggest, model, chats[-1]) + milliseconds(
        complete, model, chats[-1], "a b "
    )
    print(f"The first suggestions and completion: {first / 1000:.1f} s")

    ways = {
        "The pipeline": pipeline("text-generation", model=model, tokenizer=model.tokenizer),
        "model.reply": lambda chat: model.reply([chat]),
        "Three suggestions": lambda chat: suggest(model, chat),
    }
    for n, (title, call) in enumerate(ways.items(), 1):
        show(title, [milliseconds(call, chat) for chat in chats[n * CHATS : (n + 1) * CHATS]])
    show(
        "Before the first keystroke", [milliseconds(complete, model, c, "") for c in chats[:CHATS]]
    )
    keystrokes = [
        milliseconds(complete, model, chat, example.reply.content[:typed])
        for example, chat in zip(examples[:CHATS], chats, strict=False)
        for typed in range(1, len(example.reply.content))
    ]
    show("A keystroke", keystrokes)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB")
    added = [dialogue.to_dict() for dialogue in corpus.dialogues[:ADDED]]
    print(
        f"Adding {len(added)} conversations: {milliseconds(add_cases, model, added) / 1000:.1f} s"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
