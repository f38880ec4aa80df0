"""Reads JSON and JSON Lines a value at a time, so that an export need not fit in memory."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..utils.errors import InputError

_SMALL = 2**22  # characters. A file that is one longer value is taken apart
_BATCH, _DEPTH = 500, 3
_NOT_SPACE = re.compile(r"\S")
# Numbers stay text, as the cells of a table do.
_decode = json.JSONDecoder(parse_float=str, parse_int=str, strict=False).raw_decode
_TOO_LONG: Any = object()


def json_values(pieces: Iterator[str]) -> Iterator[tuple[int | None, Any]]:
    """Each value with its line or, if it is the file's only one, with `None`.

    A very long only value comes in several parts. Each has its shape, and a part of its long list.
    """
    stream = _Stream(pieces)
    if not stream.peek():
        return
    line, first = stream.line, stream.value(_SMALL)
    if first is _TOO_LONG:
        yield from ((None, part) for part in stream.parts(_DEPTH))
    else:
        yield line if stream.peek() else None, first
    while stream.peek():
        yield stream.line, stream.value()


class _Stream:
    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._text, self._at, self.line = pieces, "", 0, 1

    def _more(self) -> bool:
        """Double what is in hand, so that a long value is parsed only a few times."""
        rest = self._text[self._at :]
        new = "".join(islice(self._pieces, 1 + (len(rest) >> 20)))
        self._text, self._at = rest + new, 0
        return bool(new)

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def peek(self) -> str:
        """The next character that is not a space, if there is one."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._more():
                return ""
        self._move(found.start())
        return found[0]

    def _take(self, allowed: str) -> str:
        if not (character := self.peek()) or character not in allowed:
            raise InputError(f"line {self.line}: not valid JSON (expected one of {allowed}).")
        self._at += 1
        return character

    def value(self, limit: float = float("inf")) -> Any:
        may_part = self.peek() in ("[", "{")
        while True:
            try:
                value, end = _decode(self._text, self._at)
                if end < len(self._text):
                    self._move(end)
                    return value
                if not self._more():  # a number might have gone on
                    self._move(len(self._text))
                    return value
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._text) - 8 or error.msg.startswith("Unterminated")
                if is_cut and may_part and len(self._text) - self._at > limit:
                    return _TOO_LONG
                lines = self._text.count("\n", self._at, error.pos)
                if not (is_cut and self._more()):
                    where = f", at line {self.line + lines}" * (not is_cut and lines > 0)
                    raise InputError(
                        f"line {self.line}: not valid JSON ({error.msg}{where})."
                    ) from error
            except RecursionError as error:
                raise InputError(f"line {self.line}: the JSON is nested too deeply.") from error

    def _items(self, closing: str) -> Iterator[None]:
        """Stop before each item of the list or object that has just been opened."""
        if self.peek() == closing:
            self._take(closing)
            return
        yield
        while self._take(f",{closing}") == ",":
            yield

    def parts(self, depth: int) -> Iterator[Any]:
        if self._take("[{") == "[":
            items = (self.value() for _ in self._items("]"))
            yield from iter(lambda: list(islice(items, _BATCH)), [])
            return
        small: dict[str, Any] = {}
        late: dict[str, Any] = {}  # what follows the long list, such as its users
        has_parts = False
        for _ in self._items("}"):
            key = str(self.value())
            self._take(":")
            value = self.value(_SMALL) if depth > 1 else self.value()
            if value is _TOO_LONG:
                yield from (small | {key: part} for part in self.parts(depth - 1))
                has_parts = True
            else:
                (late if has_parts else small)[key] = value
        lists = {key: value for key, value in late.items() if value and isinstance(value, list)}
        if lists or not has_parts:
            yield lists if has_parts else small
