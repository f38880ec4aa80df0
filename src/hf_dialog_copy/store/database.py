"""The store: one SQL database, which any number of processes can read and write."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any, Self

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from ..utils.errors import write_failure_named
from .schema import SCHEMA, STATUS, sqlite_engine
from .transaction import ModelInfo, Status, Transaction, read_status

STORE_FILE = "store.sqlite"
_FINE_TICK, _COARSE_TICK = 0.05, 2.5  # seconds, above those of file systems' clocks


class Store:
    """In a `file`, or else in memory. It is opened at its first use, and reading writes nothing."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file and file.absolute()
        self.replacements = 0  # of the file by another, as when a backup is restored
        self._lock, self._inode = RLock(), 0
        self._known: tuple[object, Status] | None = None
        # It stays open, so a loaded model can still be saved once its folder has been deleted.
        self._reader = sqlite_engine(self.file, "rw", stays_open=True)
        self._writer = sqlite_engine(self.file, "rw", stays_open=False) if file else self._reader

    @classmethod
    def create(cls, model: ModelInfo, file: Path | None = None) -> Self:
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(exist_ok=False)
        store = cls(file)
        with store._connected(writes=True) as connection:
            SCHEMA.create_all(connection)
            status = {"version": 0, "corrections": 0, "cases": 0, "model": json.dumps(model)}
            connection.execute(STATUS.insert().values(status))
            connection.commit()
        return store

    @property
    def source(self) -> Path | None:
        """The file whose changes it has."""
        return self.file

    def status(self) -> Status:
        """Quick enough to ask at every keystroke: a file that has not changed is not read again."""
        stamp = self._stamp()
        if stamp and (known := self._known) and known[0] == stamp:
            return known[1]
        with self._connected(writes=False) as connection:
            self._known = stamp, read_status(connection)
            return self._known[1]

    def _stamp(self) -> tuple[int, ...] | None:
        """None if the file is so fresh that its next change might get the same time."""
        with suppress(OSError):
            if self.file:
                file = self.file.stat()
                tick = _FINE_TICK if file.st_mtime_ns % 10**7 else _COARSE_TICK
                if time.time() - file.st_mtime > tick:
                    return file.st_ino, file.st_ctime_ns, file.st_mtime_ns, file.st_size
        return None

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self._connected(writes=False) as connection:
            yield Transaction(connection)

    @contextmanager
    def writing(self, commits: bool = True) -> Iterator[Transaction]:
        """One writer at a time. The change is on disk at the end of the block, or never happens."""
        with self._connected(writes=True) as connection:
            yield (db := Transaction(connection))
            if commits:
                db.finish()
                connection.commit()

    def copy_to(self, other: "Store") -> None:
        """Replace all of the `other` with this one as it is now."""
        with self._connected(writes=False) as source, other._reader.connect() as target:
            _driver(source).backup(_driver(target))

    @contextmanager
    def _connected(self, writes: bool) -> Iterator[Connection]:
        try:
            if writes and self.file:
                with self._writer.connect() as connection:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                    yield connection
                return
            with self._lock:
                self._reopen_if_replaced()
                with self._reader.connect() as connection:
                    connection.exec_driver_sql("BEGIN")
                    yield connection
        except DBAPIError as error:
            if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise TimeoutError("Another edit has the store. Try again.") from error
            if writes and self.file and self.file.exists():
                with write_failure_named(self.file.parent):
                    raise OSError(error.orig) from error
            raise OSError(f"Cannot use {self.file}: {error.orig}") from error

    def _reopen_if_replaced(self) -> None:
        with suppress(OSError):
            if self.file and (inode := self.file.stat().st_ino) != self._inode:
                self._reader.dispose()
                self._inode, self.replacements = inode, self.replacements + 1

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a store in memory has its own rows."""
        state = {k: v for k, v in vars(self).items() if k not in ("_lock", "_reader", "_writer")}
        if self.file:
            return state
        with self._connected(writes=False) as connection:
            return state | {"rows": _driver(connection).serialize()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Store.__init__(self, state["file"])
        if rows := state.pop("rows", None):
            with self._reader.connect() as connection:
                _driver(connection).deserialize(rows)
        vars(self).update(state)


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection
