"""Deletes the server indexes that a model folder no longer uses, since they hold its old text.

Each family of indexes is noted in the folder before it can be orphaned. So neither a kill nor a
server that is down makes the folder forget it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..utils.errors import InputError
from ..utils.progress import logger
from .registry import RETRIEVERS
from .retriever import Retriever
from .server import ServerRetriever, family_of
from .storage import BANK_FOLDER, read_manifest

NOTED_INDEXES = ".server-indexes"  # a back end and an index on each line


def note_indexes(folder: Path, manifest: Mapping[str, Any]) -> None:
    if _server(manifest["retriever"]):
        with (folder / NOTED_INDEXES).open("a", encoding="utf-8") as file:
            print(f"\n{manifest['retriever']} {manifest['index']}", file=file)


def delete_stale_indexes(folder: Path, kept: str = "") -> None:
    """All of each noted family, but for the `kept` one."""
    file = folder / NOTED_INDEXES
    if not file.exists():
        return
    noted = sorted(set(file.read_text(encoding="utf-8").splitlines()))
    if all([_deleted(*line.partition(" ")[::2], kept) for line in noted]):  # noqa: C419
        file.unlink(missing_ok=True)


@contextmanager
def deleting_indexes(folder: Path | None) -> Iterator[None]:
    """Around an edit of the folder's cases. The next load fills a new index."""
    if folder:
        note_indexes(folder, read_manifest(folder / BANK_FOLDER))
    yield
    if folder:
        delete_stale_indexes(folder)


def _server(back_end: str) -> type[ServerRetriever] | None:
    kind = RETRIEVERS.get(back_end, Retriever)
    return kind if issubclass(kind, ServerRetriever) else None


def _deleted(back_end: str, index: str, kept: str) -> bool:
    if (server := _server(back_end)) and (family := family_of(index)):
        try:
            server.delete_family(family, kept)
        except (ConnectionError, InputError):
            logger.warning(
                f"The {back_end} server is out of reach, and still holds old cases in {family}*. "
                "The next change to this folder tries again to delete them."
            )
            return False
    return True
