"""Times each kind of edit on banks of several sizes, which repeat a model's own conversations.

    python benchmarks/edits.py MODEL 5000 500000

The copies have no sentence vectors, as in any bank of over 20,000 cases.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from hf_dialog_copy import ReplyAssistant
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.store.customers import customer_digest
from hf_dialog_copy.store.entries import keyed

ROUNDS = 21


def seconds(call: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def multiply(source: str, folder: Path, cases: int) -> None:
    model = load_model(source)
    bank = model.case_bank
    bank.views, copies = replace(bank.views, meaning=None), max(1, round(cases / len(bank)))
    entries = keyed(
        entry._replace(
            dialogue=entry.dialogue._replace(id=f"c{n}"),
            ids=(),
            customer=(customer_digest(f"c{n}@example.com"),),
        )
        for n, entry in enumerate([*bank.entries] * copies)
    )
    model.case_bank = bank.edited(range(len(bank.entries)), entries, arrays=[bank.arrays] * copies)
    print(
        f"{len(model.case_bank):,} cases, saved in {seconds(model.save_pretrained, folder):.1f} s"
    )


def time_edits(folder: Path) -> None:
    assistant = ReplyAssistant.from_pretrained(folder, lazy=True)

    def asking(n: int) -> list[dict[str, str]]:
        return [{"role": "user", "content": "Do you repair harps" + "?" * n}]

    edits: dict[str, Callable[[int], object]] = {
        "Approve an answer": lambda n: assistant.add_answers([f"We close at {n}."]),
        "Add a conversation": lambda n: assistant.add_cases(
            [{"id": f"new{n}", "messages": [*asking(n), {"role": "assistant", "content": "No."}]}]
        ),
        "Record a sent reply": lambda n: assistant.record_feedback(asking(n), "Yes.", id=f"r{n}"),
        "Take it back": lambda n: assistant.take_back(f"r{n}"),
        "Erase a conversation": lambda n: assistant.remove_cases([f"c{n}"]),
        "Erase a customer": lambda n: assistant.remove_customer(f"c{ROUNDS + n}@example.com"),
    }
    for title, edit in edits.items():
        print(f"  {title:32}{1000 * median(seconds(edit, n) for n in range(ROUNDS)):7.1f} ms")
    command = [sys.executable, "-m", "hf_dialog_copy", "cases", "remove", folder, "c99", "--quiet"]
    print(f"  {'dialog-copy cases remove':32}{seconds(subprocess.run, command, check=True):7.1f} s")

    print(f"  {'Load the cases':32}{seconds(assistant.model.current_bank):7.1f} s")
    usual = median(seconds(assistant.suggest, asking(n)) for n in range(ROUNDS))
    assistant.remove_cases(["c100"])
    print(f"  {'Suggestions':32}{usual:7.2f} s")
    print(f"  {'The first after an erasure':32}{seconds(assistant.suggest, asking(3)):7.2f} s")


def main(model: str, *sizes: str) -> None:
    for size in sizes:
        with TemporaryDirectory() as scratch:
            multiply(model, Path(scratch), int(size))
            time_edits(Path(scratch))
            print(
                f"  The store has {Path(scratch, 'cases/store.sqlite').stat().st_size / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
