"""A model folder changes whole or not at all. Training and saving go through here.

One process at a time holds the folder's lock. It writes its files to a scratch folder, and renames
that. Where the folder has a store, the transaction that names the new files is the commit, and
otherwise the rename is. The files then move into place. If the process dies before the commit, the
next one deletes them; if after, the next one finishes the move.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from ...retrieval.stale_indexes import NOTED_INDEXES, delete_stale_indexes
from ...retrieval.storage import BANK_FOLDER, MANIFEST, read_manifest, sweep
from ...store.database import STORE_FILE, Store
from ...utils.errors import InputError, write_failure_named
from ...utils.progress import logger
from .folder import CONFIG, STUB, remove_other_weights

LOCK, SCRATCH, _COMMITTED = ".editing", ".saving-new", ".committed"
_SCRATCH_PATTERN = ".saving-*"
_READ_ATTEMPTS, _PATIENCE = 20, 2  # seconds

Result = TypeVar("Result")


def is_bookkeeping(path: Path) -> bool:
    return path.name in (LOCK, NOTED_INDEXES) or path.match(_SCRATCH_PATTERN)


@contextmanager
def writing(folder: Path, waits: bool = True) -> Iterator[None]:
    """Be the folder's only writer. Blocks may be nested.

    Args:
        waits: Wait for any other writer, or else raise `TimeoutError` after a moment.
    """
    refuse_hub_cache(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(folder, _PATIENCE))
        except Timeout:
            if not waits:
                raise
            logger.warning(f"Waiting for the training or edit that is under way in {folder}")
            stack.enter_context(_locked(folder, timeout=-1))
        try:
            yield
        finally:
            if is_new and {path.name for path in folder.iterdir()} <= {LOCK}:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path, timeout: float) -> Iterator[None]:
    lock = FileLock(folder.resolve() / LOCK, is_singleton=True)
    with lock.acquire(timeout, poll_interval=0.005):
        if lock.lock_counter == 1:
            _settle(folder)
        yield


@contextmanager
def staged(folder: Path, commit: Callable[[], None]) -> Iterator[Path]:
    """A scratch folder whose files replace those of `folder`, together, at the end of the block.

    Args:
        commit: Changes the folder's store, if it has one, once the files are safe on disk.
    """
    with writing(folder):
        scratch = folder / SCRATCH
        try:
            with write_failure_named(folder):
                scratch.mkdir()
                yield scratch
                for file in _files_in(scratch):
                    (folder / file).parent.mkdir(parents=True, exist_ok=True)
                    with (scratch / file).open("rb+") as opened:
                        os.fsync(opened.fileno())  # or a power cut could commit empty files
            scratch.replace(folder / _COMMITTED)
            commit()
        finally:
            _settle(folder)


def _settle(folder: Path) -> None:
    """Finish a committed change, and delete whatever else a writer has left."""
    committed = folder / _COMMITTED
    if committed.exists() and _is_abandoned(folder):
        committed.replace(folder / SCRATCH)
    if committed.exists():
        # The Auto classes find this package through the first two. The manifest comes last.
        order = {Path(STUB): -2, Path(CONFIG): -1, Path(BANK_FOLDER, MANIFEST): 1}
        for file in sorted(_files_in(committed), key=lambda file: order.get(file, 0)):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (committed / file).replace(folder / file)
        remove_other_weights(folder)
        sweep(folder / BANK_FOLDER)
        delete_stale_indexes(folder, kept=read_manifest(folder / BANK_FOLDER).get("index", ""))
        shutil.rmtree(committed)
    for scratch in folder.glob(_SCRATCH_PATTERN):
        shutil.rmtree(scratch)


def _is_abandoned(folder: Path) -> bool:
    """Whether the store's transaction never followed the rename."""
    new, store = folder / _COMMITTED / BANK_FOLDER, folder / BANK_FOLDER / STORE_FILE
    if not (store.exists() and (new / MANIFEST).exists()):
        return False
    return Store(store).status().model.bank != read_manifest(new)["id"]


def refuse_hub_cache(folder: Path) -> None:
    """There, each file is a link to one that other revisions share."""
    is_snapshot = any(
        parent.name == "snapshots" and parent.parent.name.startswith("models--")
        for parent in folder.resolve().parents
    )
    if is_snapshot or (folder / BANK_FOLDER / MANIFEST).is_symlink():
        raise InputError(
            f"{folder} is in a Hub cache, or its files are links, so an edit would leave the old "
            "text behind. Save a copy with `save_pretrained`, edit that and push it. To erase "
            "the cached one, use `hf cache rm`."
        )


def _files_in(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]


def read_whole(folder: Path, read: Callable[[], Result]) -> Result:
    """What `read` returns once no save has overlapped it.

    The first attempt takes no lock, so loading needs no right to write and waits for no training.
    """
    for attempt in range(_READ_ATTEMPTS):
        with ExitStack() as stack:
            if attempt:  # a writer that keeps the lock for long is not committing
                with suppress(OSError):
                    stack.enter_context(_locked(folder, _PATIENCE))
            if (folder / _COMMITTED).exists():
                time.sleep(0.02 * attempt)
                continue
            config, manifest = _stamps(folder)
            try:
                result = read()
            except Exception:
                if not (folder / _COMMITTED).exists() and _stamps(folder) == (config, manifest):
                    raise
            else:
                if _stamps(folder)[0] == config:  # it moves before the weights and the bank do
                    return result
    raise InputError(
        f"A save in {folder} is unfinished. Load it once as a user who may write there."
    )


def _stamps(folder: Path) -> tuple[object, object]:
    def stamp(file: Path) -> object:
        with suppress(OSError):
            status = file.stat()
            return status.st_ino, status.st_mtime_ns
        return None

    return stamp(folder / CONFIG), stamp(folder / BANK_FOLDER / MANIFEST)
