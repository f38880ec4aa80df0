"""A record, in JSON or as text, as named values."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import regex

from ..utils.errors import located
from .cleaning import plain_text
from .specifics import find_specifics

_KEYS_IN_NAME, _KEY_CHARACTERS, _NAME_CHARACTERS = 4, 60, 60
_TEXT = "text"  # the name of a value that has no key
_name_words = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+").findall
_is_an_id = regex.compile(r"@|\d{3}").search
_KEY = r"""['"]?\b(\p{L}[\w.-]{0,30}+(?: [\w.-]{1,30}+){0,2})['"]? ?(?::(?= )|：|=) ?"""
_split_at_keys = regex.compile(rf"(?:^|[\n;|,{{])[ \t*-]{{0,8}}{_KEY}").split
_find_details = regex.compile(
    r"https?://\S*\w|\b[\w.+-]{1,64}+@[\w.-]*\w|\b(?=[\w-]{0,30}\d)\w[\w-]{3,}"
    r"|(?<=[\p{Ll},] )\p{Lu}\w+(?: \p{Lu}\w+){0,4}"
).finditer


class Field(NamedTuple):
    name: str  # in plain words, such as "order eta". A second one is "order eta 2"
    path: str  # as it was given, such as "order.ETA"
    value: str  # empty where there is none
    is_flag: bool = False  # true or false, which the model reads and never copies


def name_of(path: str) -> str:
    """The same for every way to spell a key.

    >>> name_of("customerName"), name_of(" Customer_name "), name_of("ticket.APIKey")
    ('customer name', 'customer name', 'ticket api key')
    """
    return " ".join(_name_words(path)).lower()[-_NAME_CHARACTERS:].strip() or _TEXT


@lru_cache(maxsize=256)
def fields_of(record: str) -> tuple[Field, ...]:
    """
    >>> [(f.name, f.value) for f in fields_of('{"order": {"ETA": "Friday"}, "items": [3, 4]}')]
    [('order eta', 'Friday'), ('items', '3'), ('items 2', '4')]
    """
    seen: Counter[str] = Counter()
    fields = []
    for keys, value in _leaves(_parsed(record)):
        name = name_of(" ".join(key for key in keys if not _is_an_id(key)))
        seen[name] += 1
        name += f" {seen[name]}" * (seen[name] > 1)
        text = "" if value is None else plain_text(str(value))
        fields.append(Field(name, ".".join(keys) or _TEXT, text, isinstance(value, bool)))
    return tuple(fields)


def _parsed(record: str) -> Any:
    """Numbers stay as they were written, so that 12.50 keeps its zero."""
    with located("a record"):
        try:
            parsed = json.loads(record, parse_float=str, parse_int=str, strict=False)
        except json.JSONDecodeError:
            parsed = record
    return list(_text_fields(parsed)) if isinstance(parsed, str) else parsed


def _text_fields(text: str) -> Iterator[dict[str, str]]:
    """Each `key: value`. Any prose is one value, and so is each detail in it."""
    prose, *pairs = _split_at_keys(text)
    for key, its_text in zip(pairs[::2], pairs[1::2], strict=True):
        value, _, rest = its_text.partition("\n")
        yield {key: value.strip(" '\"{}[],;")}
        prose += f"\n{rest}"
    if prose := prose.strip():
        yield {_TEXT: prose}
        taken: set[int] = set()
        details = ((found.start(), found.end(), "[detail]") for found in _find_details(prose))
        for start, end, blank in (*find_specifics(prose), *details):
            if taken.isdisjoint(range(start, end)):
                taken.update(range(start, end))
                yield {blank.strip(" []"): prose[start:end]}


def _leaves(tree: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value with its last few keys, so that depth costs nothing."""
    stack: list[tuple[tuple[str, ...], Any]] = [((), tree)]
    while stack:
        keys, node = stack.pop()
        if isinstance(node, dict):
            near = keys[1 - _KEYS_IN_NAME :]
            stack += [((*near, key[:_KEY_CHARACTERS]), node[key]) for key in reversed(node)]
        elif isinstance(node, list):
            stack += [(keys, item) for item in reversed(node)]
        else:
            yield keys, node
