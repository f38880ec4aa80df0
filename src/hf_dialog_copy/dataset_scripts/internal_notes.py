"""How help desks mark the messages that a customer never saw."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..utils.errors import InputError
from .columns import Columns
from .people import author_of
from .tables import cell

_TRUE = {"true", "t", "yes", "y", "1", "x", "wahr", "vrai", "verdadero", "ja", "oui", "是"}
_FALSE = {"false", "f", "no", "n", "0", "falsch", "faux", "falso", "nein", "non", "否"}
_UNSET = {"", "null", "none", "nan", "na", "n/a", "-"}
_NOTE = re.compile(
    r"(?<![a-z])(notes?|internal|private|whisper)(?![a-z])|privatenote|internalnote|备注"
)
_names_a_note = lru_cache(maxsize=256)(_NOTE.search)


def is_internal_note(record: Mapping[str, Any], columns: Columns) -> bool:
    kinds = (cell(record, name) for name in columns.kinds)
    labels = map(str.casefold, (*kinds, author_of(record, columns).role))
    return (
        any(truth_of(record, name) is False for name in columns.public)
        or any(truth_of(record, name) for name in columns.private)
        or any(map(_names_a_note, labels))
    )


def truth_of(record: Mapping[str, Any], column: str) -> bool | None:
    value = cell(record, column).casefold().removesuffix(".0")
    if value in _TRUE or value in _FALSE:
        return value in _TRUE
    if value in _UNSET or "note" in column.casefold():  # a column of notes is never read anyway
        return None
    raise InputError(
        f"cannot tell whether {value[:40]!r} under {column!r} means yes or no. "
        "Use true and false there."
    )
