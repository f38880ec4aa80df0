"""A case bank on disk.

Its files are in a numbered folder, which a manifest names. They never change: each save takes the
next number, so the files of two banks cannot mix.
"""

import json
import re
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save_file

from ..configuration import DialogConfig
from ..dialogue import Answer
from ..privacy import Policy
from ..utils.memory import gc_disabled
from .bank import CaseBank, Entry
from .encoder import SentenceEncoder
from .entries import entry_of, record_of
from .pending import delete_pending
from .registry import indexer, retriever_named
from .reranker import Reranker
from .views import Views

BANK_FOLDER, MANIFEST = "cases", "bank.json"
_DIALOGUES, _POLICY, _RERANKER = "dialogues.jsonl", "privacy.json", "reranker"
_VIEWS, _ENCODER = "views.safetensors", "sentence-encoder"
_APPROVED, _APPROVED_KEYS = "approved.json", "approved.safetensors"
_VERSION = re.compile(r"bank-(\d+)")

Manifest = dict[str, Any]


def save_bank(bank: CaseBank, scratch: Path, folder: Path, model: object) -> None:
    """Write in `scratch` the bank that is to replace the one in `folder`.

    Args:
        model: What identifies the weights and vocabulary that the bank belongs with.
    """
    version = scratch / f"bank-{1 + max(_versions(folder).values(), default=0)}"
    version.mkdir(parents=True)
    _write_files(bank, version)
    files = (path for path in version.rglob("*") if path.is_file())
    manifest = {
        "version": version.name,
        "model": model,
        "retriever": bank.retriever.name,
        "reranker": bank.reranker is not None,
        "cases": len(bank),
        **({"pending": sorted(bank.pending)} if bank.pending else {}),
        "files": sorted(file.relative_to(scratch).as_posix() for file in files),
    }
    (scratch / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")


def _write_files(bank: CaseBank, version: Path) -> None:
    with (version / _DIALOGUES).open("w", encoding="utf-8") as file:
        for entry in bank.entries:
            print(json.dumps(record_of(entry), ensure_ascii=False), file=file)
    if bank.policy:
        text = json.dumps(bank.policy.to_dict(), ensure_ascii=False, indent=2)
        (version / _POLICY).write_text(text, encoding="utf-8")
    bank.retriever.save(version)
    if bank.reranker:
        bank.reranker.save(version / _RERANKER)
    if bank.encoder:
        bank.encoder.save(version / _ENCODER)
    if bank.config.num_cases:
        bank.views.save(version / _VIEWS)
    if answers := [answer._asdict() for answer in bank.approved.answers]:
        text = json.dumps(answers, ensure_ascii=False, indent=2)
        (version / _APPROVED).write_text(text, encoding="utf-8")
    if keys := bank.approved.saved:
        save_file(keys, version / _APPROVED_KEYS)


@gc_disabled()
def load_bank(
    folder: Path, manifest: Manifest, config: DialogConfig, retriever: str | None = None
) -> CaseBank:
    """With a `retriever` named, the cases are indexed by it and the saved index is not opened."""
    version, entries = folder / manifest["version"], read_entries(folder, manifest)
    load = partial(retriever_named(manifest["retriever"]).load, version)
    index = indexer(retriever) if retriever else load
    has_reranker = manifest["reranker"]
    reranker = Reranker.load(version / _RERANKER) if has_reranker else None
    has_policy = _has(manifest, _POLICY)
    policy = Policy.from_dict(json.loads((version / _POLICY).read_bytes())) if has_policy else None
    bank = CaseBank(entries, config, index, reranker, policy=policy)
    bank.pending = frozenset(manifest.get("pending", ()))
    if len(bank) != manifest["cases"]:
        raise ValueError(f"{_DIALOGUES} does not hold the cases that were indexed")
    if _has(manifest, _ENCODER):
        bank.encoder = SentenceEncoder.load(version / _ENCODER)
    if _has(manifest, _VIEWS):
        bank.views = Views.load(version / _VIEWS)
    keys = load_file(version / _APPROVED_KEYS) if _has(manifest, _APPROVED_KEYS) else None
    bank.approve(read_approved(folder, manifest), keys)
    return bank


def _has(manifest: Manifest, name: str) -> bool:
    return any(file.split("/")[1] == name for file in manifest["files"])


def read_approved(folder: Path, manifest: Manifest) -> list[Answer]:
    if not _has(manifest, _APPROVED):
        return []
    records = json.loads((folder / manifest["version"] / _APPROVED).read_bytes())
    return [Answer(**record | {"questions": tuple(record["questions"])}) for record in records]


def read_entries(folder: Path, manifest: Manifest) -> list[Entry]:
    with (folder / manifest["version"] / _DIALOGUES).open(encoding="utf-8") as file:
        return [entry_of(json.loads(line)) for line in file]


def read_manifest(folder: Path) -> Manifest:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if not _VERSION.fullmatch(manifest["version"]):
        raise ValueError(f"{MANIFEST} names no bank")
    return manifest


def sweep(folder: Path) -> None:
    """Delete the earlier banks, and the pending cases that this one has taken in."""
    manifest = read_manifest(folder)
    current = manifest["version"]
    delete_pending(folder, manifest.get("pending", ()))
    for version in _versions(folder):
        if version.name != current:
            shutil.rmtree(version)


def _versions(folder: Path) -> dict[Path, int]:
    return {p: int(found[1]) for p in folder.glob("*") if (found := _VERSION.fullmatch(p.name))}
