"""Keeps a loaded case bank up to date with the folder that it came from."""

from collections.abc import Hashable
from contextlib import nullcontext, suppress
from copy import copy
from pathlib import Path
from threading import Lock

from ..utils.allowance import Allowance
from .bank import CaseBank, Entry
from .bm25 import BM25Retriever
from .entries import entry_of
from .pending import pending_names, read_pending, with_pending
from .server import ServerRetriever
from .storage import Manifest, load_bank, read_approved, read_entries, read_manifest

UPDATING = Lock()  # not one for each watcher, so that models can be copied and pickled


class BankWatcher:
    """Follows one saved bank.

    Args:
        folder: That of the saved bank.
        manifest: Its manifest, when it held `bank`.
        retriever: The back end that was asked for in place of the saved one.
    """

    def __init__(
        self, folder: Path, manifest: Manifest, bank: CaseBank, retriever: str | None = None
    ) -> None:
        self.folder, self._retriever = folder.absolute(), retriever
        self._manifest, self._model = manifest, manifest.get("model")
        self._bank: CaseBank | None = bank  # while the loaded bank is just what the folder holds
        self._entries, self._answers = bank.entries, bank.approved.answers

    def updated(self, bank: CaseBank, allowance: Allowance | None = None) -> CaseBank:
        """`bank` with the folder's changes. If there are none, this reads very little.

        Args:
            allowance: Limits the time spent on pending cases, which then come in batches.
        """
        # These first: one that is gone by then is in the bank that the manifest names.
        names = pending_names(self.folder)
        bank = self._as_saved(bank)
        if bank.pending.issuperset(names) or (allowance and not allowance.is_left()):
            return bank
        with allowance.spending() if allowance else nullcontext():
            longer = with_pending(bank, self.folder, names)
        self._entries = [*self._entries, *longer.entries[len(bank.entries) :]]
        self._bank = longer if self._bank is bank else None
        return longer

    def _as_saved(self, bank: CaseBank) -> CaseBank:
        while (manifest := self._current_manifest()) != self._manifest:
            try:
                old, bank = bank, self._changed(bank, manifest)
            except OSError:
                if self._current_manifest() == manifest:  # or else a later edit took the files
                    raise
                continue
            self._manifest = manifest
            with suppress(ConnectionError):  # loading may have put back what the edit deleted
                old.retriever.delete_unless_used_by(bank.retriever)
        return bank

    def _current_manifest(self) -> Manifest:
        try:
            return read_manifest(self.folder)
        except (OSError, ValueError):  # the folder was moved or deleted
            return self._manifest

    def _changed(self, bank: CaseBank, manifest: Manifest) -> CaseBank:
        is_same_model = manifest.get("model") == self._model
        if is_same_model and bank is self._bank:
            self._bank = load_bank(self.folder, manifest, bank.config, self._retriever)
            self._entries, self._answers = self._bank.entries, self._bank.approved.answers
            return self._bank

        # Edits that were made in memory are kept. Another model's cases are never taken on, but
        # those that it has lost are dropped, unless it is no relation at all.
        entries, answers = read_entries(self.folder, manifest), read_approved(self.folder, manifest)
        before, now, held = (set(map(_key, e)) for e in (self._entries, entries, bank.entries))
        waiting = read_pending(self.folder, pending_names(self.folder))
        gone = before - now if is_same_model or before & now else set()
        gone -= {_key(entry_of(record)) for record in waiting}
        dropped = {place for place, entry in enumerate(bank.entries) if _key(entry) in gone}
        new = now - before - held if is_same_model else set()
        if dropped and not is_same_model and isinstance(bank.retriever, ServerRetriever):
            bank = bank.indexed(BM25Retriever.build)  # no folder would know to delete a new index
        if dropped or new:
            bank = bank.edited(dropped, [entry for entry in entries if _key(entry) in new])
        if answers != self._answers and (is_same_model or before & now):
            ours = [answer for answer in bank.approved.answers if answer not in self._answers]
            removed = set(self._answers) - set(bank.approved.answers)
            bank = copy(bank)
            bank.approve(list({a.id: a for a in (*answers, *ours) if a not in removed}.values()))
        self._bank, self._entries, self._answers = None, entries, answers
        return bank


def _key(entry: Entry) -> Hashable:
    return entry.dialogue.id, entry.fingerprint, len(entry.dialogue.turns)
