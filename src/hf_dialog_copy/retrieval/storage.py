"""A case bank's folder: the store, and a numbered folder of encoders that a manifest names.

Only the store is ever edited. Each save takes the next number, so two saves' files cannot mix.
"""

import json
import re
import secrets
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..configuration import DialogConfig
from ..store import Store, migration
from ..store.arrays import Layout, unpack
from ..store.database import STORE_FILE
from .bank import CaseBank
from .bm25 import BM25Retriever
from .encoder import SentenceEncoder
from .meaning import Meaning
from .registry import retriever_named
from .reranker import Reranker
from .retriever import Retriever
from .server import ServerRetriever

BANK_FOLDER, MANIFEST = "cases", "bank.json"
_MEANING, _ENCODER, _RERANKER = "views.safetensors", "sentence-encoder", "reranker"
_VERSION = re.compile(r"bank-(\d+)")

Manifest = dict[str, Any]


def save_encoders(bank: CaseBank, scratch: Path, folder: Path) -> Manifest:
    """Write in `scratch` all but the cases of the bank that is to replace the one in `folder`."""
    version = scratch / f"bank-{1 + max(_versions(folder).values(), default=0)}"
    version.mkdir(parents=True)
    bank.retriever.save(version)
    if bank.reranker:
        bank.reranker.save(version / _RERANKER)
    if bank.encoder:
        bank.encoder.save(version / _ENCODER)
    if bank.config.num_cases and bank.views.meaning:
        bank.views.meaning.save(version / _MEANING)
    files = (path.relative_to(scratch).as_posix() for path in version.rglob("*") if path.is_file())
    return {
        "id": secrets.token_hex(8),
        "version": version.name,
        **back_end_of(bank.retriever),
        "reranker": bank.reranker is not None,
        "files": sorted([STORE_FILE, *files]),
    }


def back_end_of(retriever: Retriever | None) -> dict[str, Any]:
    """As a bank's manifest has it."""
    index = {"index": retriever.index} if isinstance(retriever, ServerRetriever) else {}
    return {"retriever": retriever and retriever.name, **index}


def load_encoders(
    folder: Path, manifest: Manifest, config: DialogConfig, layout: Layout, opens_back_end: bool
) -> CaseBank:
    """The saved bank, as yet with no cases. Unless it `opens_back_end`, it searches with BM25."""
    version = folder / manifest["version"]
    kind = retriever_named(manifest["retriever"]) if opens_back_end else BM25Retriever
    reranker = Reranker.load(version / _RERANKER) if manifest["reranker"] else None
    bank = CaseBank([], config, lambda _: kind.load(version, manifest), reranker)
    if any(file.startswith(f"{version.name}/{_ENCODER}/") for file in manifest["files"]):
        bank.encoder = SentenceEncoder.load(version / _ENCODER)
    bank.views = bank.views.with_cases(unpack([], layout) | bank.views.arrays)
    if "meaning.replies" in layout:
        bank.views = replace(bank.views, meaning=Meaning.load(version / _MEANING))
    return bank


def open_store(folder: Path, manifest: Manifest) -> tuple[Manifest, Store]:
    """That of the bank in `folder`, and its manifest as this release would have written it."""
    if migration.is_old(manifest):
        config = json.loads((folder.parent / "config.json").read_bytes())
        return migration.migrated(folder, manifest, config)
    store = Store(folder / STORE_FILE)
    if store.status().model.bank != manifest["id"]:
        raise ValueError(f"{STORE_FILE} and {MANIFEST} are from different saves")
    return manifest, store


def read_manifest(folder: Path) -> Manifest:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if not _VERSION.fullmatch(manifest["version"]):
        raise ValueError(f"{MANIFEST} names no bank")
    return manifest


def sweep(folder: Path) -> None:
    """Delete the files of earlier saves."""
    manifest = read_manifest(folder)
    if not migration.is_old(manifest):
        migration.remove_old_files(folder)
    for version in _versions(folder):
        if version.name != manifest["version"]:
            shutil.rmtree(version)


def _versions(folder: Path) -> dict[Path, int]:
    return {p: int(found[1]) for p in folder.glob("*") if (found := _VERSION.fullmatch(p.name))}
