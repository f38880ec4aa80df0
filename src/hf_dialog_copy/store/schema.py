"""The store's tables, and its connections to SQLite."""

import sqlite3
from pathlib import Path

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Engine,
    Integer,
    LargeBinary,
    MetaData,
    NullPool,
    StaticPool,
    String,
    Table,
    Text,
    create_engine,
)

# `secure_delete` zeroes a deleted row, but not the stale copies that SQLite leaves when it moves
# rows between pages. It never moves what overflows a page. So a page of padding goes before any
# text, and pages are as small as they can be.
_PAGE_BYTES = 512
PADDING = bytes(_PAGE_BYTES)
_WAIT_SECONDS = 20  # for another writer

SCHEMA = MetaData()


def _versioned(name: str, *more: Column) -> Table:
    """Rows that readers can follow. A deleted one stays, with no data, so that they notice."""
    return Table(
        name,
        SCHEMA,
        Column("key", String, primary_key=True),
        Column("version", BigInteger, nullable=False, index=True),  # the store's, when it changed
        Column("time", Double, nullable=False),  # of two copies of a row, the later wins
        *more,
        Column("padding", LargeBinary),
        Column("data", Text),  # JSON
        # Derived from the text. They are kept with it, so that both are erased in one step.
        Column("arrays", LargeBinary),
    )


CONVERSATIONS = _versioned("conversations", Column("cases", Integer), Column("origin", String))
ANSWERS = _versioned("answers")
RULES = _versioned("rules")
EVENTS = _versioned("events", Column("answer", String, index=True))

# These two are indexes of the conversations.
LABELS = Table(
    "labels",
    SCHEMA,
    Column("label", String, primary_key=True),
    Column("conversation", String, primary_key=True),
    sqlite_with_rowid=False,
)
TERMS = Table(
    "terms",
    SCHEMA,
    Column("label", String, primary_key=True),
    Column("padding", LargeBinary),
    Column("kind", String),
    Column("text", Text),
)

STATUS = Table(
    "status",
    SCHEMA,
    Column("version", BigInteger, nullable=False),
    Column("corrections", BigInteger, nullable=False),
    Column("cases", BigInteger, nullable=False),
    Column("model", Text, nullable=False),  # JSON
)


def sqlite_engine(file: Path | None, mode: str, stays_open: bool) -> Engine:
    """To a `file`, or else to a new database in memory.

    It keeps SQLite's rollback journal. With a write-ahead log, readers would have to write beside
    the file, and erased text would stay in the log for as long as any of them was reading.
    """

    def connect() -> sqlite3.Connection:
        name = f"{file.as_uri()}?mode={mode}" if file else ":memory:"
        connection = sqlite3.connect(
            name, _WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.executescript(
            f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA secure_delete = ON;"
            "PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY;"
            "PRAGMA cache_spill = OFF"  # or a long write would lock readers out before its commit
        )
        return connection

    pool = StaticPool if stays_open else NullPool
    return create_engine("sqlite://", creator=connect, poolclass=pool, hide_parameters=True)
