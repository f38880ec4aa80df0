"""Saves a model's case bank in a folder, without losing what people have put in that folder."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...retrieval.bank import StatesOf
from ...retrieval.follower import BankFollower
from ...retrieval.stale_indexes import note_indexes
from ...retrieval.storage import (
    BANK_FOLDER,
    MANIFEST,
    Manifest,
    open_store,
    read_manifest,
    save_encoders,
)
from ...store import ModelInfo, Store
from ...store.answers import put_vectors
from ...store.arrays import layout_of, pack
from ...store.database import STORE_FILE
from ...store.entries import KEPT_ORIGINS
from ...store.merging import replace_model
from ...store.rules import erasures_digest
from ...store.schema import CONVERSATIONS
from ...utils.errors import failure_named
from ...utils.memory import gc_disabled
from .commits import staged, writing


def store_in(folder: Path) -> tuple[Manifest | None, Store | None]:
    """The manifest and store of the model that is in the folder, as far as it has them."""
    bank = folder / BANK_FOLDER
    with failure_named(f"keep the approved answers and corrections in {folder} (choose another)"):
        if (bank / MANIFEST).exists():
            return open_store(bank, read_manifest(bank))
    return None, Store(bank / STORE_FILE) if (bank / STORE_FILE).exists() else None


@gc_disabled()
def save_bank(
    follower: BankFollower,
    states_of: StatesOf,
    folder: Path,
    save_model: Callable[[Path], dict[str, Any]],
    events: bool = True,
) -> None:
    """
    Args:
        save_model: Writes the model's own files in a scratch folder, and returns their identity.
        events: Whether to save what became of the suggestions.
    """
    with writing(folder):
        replaced, earlier = store_in(folder)
        follower.ensure_store()
        bank = follower.current(states_of)  # or saving in its own folder could undo an edit
        arrays, config = bank.arrays, bank.config
        layout, keys = layout_of(arrays), [entry.key for entry in bank.entries]
        packed = dict(zip(keys, pack(arrays, layout, list(map(len, bank.ranges))), strict=True))
        if earlier:
            with earlier.reading() as db:
                kept = {key for key, origin in db.origins().items() if origin in KEPT_ORIGINS}
                others = db.rows(CONVERSATIONS, kept - packed.keys())
                is_alike = db.model.stores_like(follower.model)
            packed |= follower.packed([r.entry for r in others if is_alike], layout, states_of)

        def fill(store: Store) -> None:
            with store.writing() as db, follower.store.reading() as source:
                replace_model(db, source, model, events)
                db.put_arrays(CONVERSATIONS, packed)
                put_vectors(db, bank.approved.answers, vectors)

        vectors, live = bank.approved.packed, earlier if earlier and earlier.file else None
        with staged(folder, commit=lambda: fill(live) if live else None) as scratch:
            identity = save_model(scratch)
            manifest = save_encoders(bank, scratch / BANK_FOLDER, folder / BANK_FOLDER)
            for its_manifest in filter(None, (replaced, manifest)):
                note_indexes(folder, its_manifest)
            model = ModelInfo(
                config.roles, config.privacy, identity["digest"], manifest["id"], layout
            )
            with follower.store.reading() as db:
                manifest |= {"model": identity, "erasures": erasures_digest(db)}
            (scratch / BANK_FOLDER / MANIFEST).write_text(json.dumps(manifest, indent=2), "utf-8")
            if not live:
                new = Store.create(model, scratch / BANK_FOLDER / STORE_FILE)
                if earlier:
                    earlier.copy_to(new)
                fill(new)
