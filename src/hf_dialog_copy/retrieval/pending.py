"""Cases that are on disk but not yet in a saved bank, such as the replies that agents just sent.

Saving a whole bank takes seconds and the folder's lock, which training holds for minutes. A pending
case is one small file, which any process may add at any time. Whoever loads the folder takes them
in, and the next save deletes those that it holds.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..privacy import Policy
from ..utils.durable import write_durably
from .bank import CaseBank, Entry
from .entries import entry_of, record_of

PENDING = "pending"  # in the bank's folder
_ABANDONED = 60 * 10**9  # nanoseconds


def add_pending(folder: Path, entry: Entry, before: Policy | None, after: Policy | None) -> None:
    """The policies are the bank's, and the one that the entry was blanked by."""
    record = record_of(entry) | {"roles": list({turn.role for turn in entry.dialogue.turns})}
    if before and after:
        record["public"] = {
            name: sorted(set(getattr(after, name)) - set(getattr(before, name)))
            for name in ("languages", "words", "terms")
        }
    name = f"{time.time_ns()}-{os.urandom(4).hex()}.json"
    write_durably(folder / PENDING / name, json.dumps(record).encode())


def pending_names(folder: Path) -> list[str]:
    """The oldest first."""
    with suppress(OSError):
        return sorted(name for name in os.listdir(folder / PENDING) if name.endswith(".json"))  # noqa: PTH208
    return []


def read_pending(folder: Path, names: Iterable[str]) -> list[dict[str, Any]]:
    records = []
    for name in names:
        with suppress(FileNotFoundError):  # a save has just taken it in
            records.append(json.loads((folder / PENDING / name).read_bytes()))
    return records


def with_pending(bank: CaseBank, folder: Path, names: list[str]) -> CaseBank:
    """`bank` with those of the `names` that it lacks."""
    new = [name for name in names if name not in bank.pending]
    held, config, policy = {dialogue.id for dialogue in bank.dialogues}, bank.config, bank.policy
    edition, entries = max((entry.edition for entry in bank.entries), default=0), list[Entry]()
    for record in read_pending(folder, new):
        # The folder may have been retrained since, with other speakers or with privacy on.
        fits = set(config.roles).issuperset(record["roles"]) and ("public" in record or not policy)
        if fits and record["id"] not in held:
            held.add(record["id"])
            entries.append(entry_of(record)._replace(edition=edition + 1 + len(entries)))
            policy = policy and _with_public(policy, record["public"])
    edited = bank.edited((), entries, policy)
    edited.pending = frozenset(names)
    if "usage" in vars(bank):  # a few more replies hardly change it, and it is slow to count
        edited.usage = bank.usage
    return edited


def _with_public(policy: Policy, public: dict[str, list[str]]) -> Policy:
    more: dict[str, Any] = {n: [*getattr(policy, n), *new] for n, new in public.items() if new}
    return replace(policy, **more) if more else policy


def delete_pending(folder: Path, names: Iterable[str]) -> None:
    for name in set(names).intersection(pending_names(folder)):
        (folder / PENDING / name).unlink(missing_ok=True)
    for unfinished in (folder / PENDING).glob("*.tmp"):  # from a server that was killed
        if time.time_ns() - int(unfinished.name.partition("-")[0]) > _ABANDONED:
            unfinished.unlink(missing_ok=True)
