"""A record as the network reads it: one word for each field, which is the field's placeholder."""

import re
import zlib
from collections.abc import Mapping
from functools import lru_cache

from ..configuration.ccn import RECORD_FEATURES
from ..text import placeholder
from ..text.records import Field, fields_of

FEATURES_A_FIELD = 12
_MAX_FIELDS, _NAME_WORDS = 48, 3

Features = tuple[int, ...]  # 0 is padding


def fields_read(record: str, vocabulary: Mapping[str, int]) -> list[tuple[str, Features]]:
    """In the order of their names. Of too many, those that past replies quoted come first."""
    fields = fields_of(record)
    if len(fields) > _MAX_FIELDS:
        fields = tuple(sorted(fields, key=lambda field: placeholder(field.name) not in vocabulary))
    return [(placeholder(field.name), _features(field)) for field in sorted(fields[:_MAX_FIELDS])]


@lru_cache(maxsize=16_384)
def _features(field: Field) -> Features:
    """The words of its name and of its value, hashed, since no value may enter the vocabulary.

    They let the network tell a booking that was "confirmed" from one that "failed". Of a number,
    it learns only the length, or that it is zero.
    """
    value = field.value[:200].casefold()
    words = re.findall(r"\w+", value if value == "0" else re.sub(r"\d", "9", value))
    keys = [f"name {word}" for word in field.name.split()[-_NAME_WORDS:]]
    if words:
        keys += [f"{field.name}={' '.join(words)}", *(f"value {word}" for word in words)]
    hashes = [1 + zlib.crc32(key.encode()) % (RECORD_FEATURES - 1) for key in keys]
    return (*hashes, *[0] * FEATURES_A_FIELD)[:FEATURES_A_FIELD]
