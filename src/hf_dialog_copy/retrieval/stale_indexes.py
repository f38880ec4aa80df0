"""Deletes the server indexes that a model folder no longer uses, since they hold its old text.

Each is noted in the folder before it can be orphaned. So neither a kill nor a server that is down
makes the folder forget it.
"""

import json
from contextlib import suppress
from pathlib import Path

from ..dialogue import examples_of
from ..utils.errors import InputError
from ..utils.progress import logger
from .registry import RETRIEVERS
from .retriever import CONTEXT_TURNS, Retriever
from .server import INDEX_NAME, ServerRetriever, index_name
from .storage import BANK_FOLDER, read_entries, read_manifest

NOTED_INDEXES = ".server-indexes"  # a back end and an index on each line


def note_indexes(folder: Path, retriever: Retriever | None) -> None:
    """Note the index of the folder's saved bank, and that of a `retriever` that may replace it."""
    lines = _in_use(folder)
    if isinstance(retriever, ServerRetriever):
        lines.add(f"{retriever.name} {retriever.index}")
    if lines:
        with (folder / NOTED_INDEXES).open("a", encoding="utf-8") as file:
            print("", *lines, sep="\n", file=file)


def delete_stale_indexes(folder: Path) -> None:
    file = folder / NOTED_INDEXES
    if not file.exists():
        return
    noted = set(file.read_text(encoding="utf-8").splitlines()) - _in_use(folder)
    if all([_deleted(*line.partition(" ")[::2]) for line in sorted(noted)]):  # noqa: C419
        file.unlink()


def _deleted(back_end: str, index: str) -> bool:
    server = RETRIEVERS.get(back_end, Retriever)
    # A downloaded folder must not be able to name anybody else's index.
    if issubclass(server, ServerRetriever) and INDEX_NAME.fullmatch(index):
        try:
            server.delete(index)
        except (ConnectionError, InputError):
            logger.warning(
                f"The {back_end} server is out of reach, and still holds old cases in {index}. "
                "The next change to this folder tries again to delete it."
            )
            return False
    return True


def _in_use(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, KeyError):  # there is no bank yet, or a damaged one
        manifest = read_manifest(folder / BANK_FOLDER)
        if issubclass(RETRIEVERS[manifest["retriever"]], ServerRetriever):
            role = json.loads((folder / "config.json").read_bytes())["roles"][0]
            entries = read_entries(folder / BANK_FOLDER, manifest)
            cases = (case for entry in entries for case in examples_of(entry.dialogue, role))
            return {
                f"{manifest['retriever']} {index_name(c.context(CONTEXT_TURNS) for c in cases)}"
            }
    return set()
