from enum import IntEnum
from functools import lru_cache

import regex


class Shape(IntEnum):
    """All that a model knows of a word outside its vocabulary."""

    WORD = 0
    NAME = 1
    NUMBER = 2
    CODE = 3
    PHONE = 4
    EMAIL = 5
    LINK = 6


_SHAPE_PATTERNS = {
    Shape.LINK: regex.compile(r"^(?:https?://|www\.)"),
    Shape.EMAIL: regex.compile(r".@."),
    Shape.PHONE: regex.compile(r"^(?:(?:\d{1,3}[-.])?\d{3}[-. ]\d{3,4}[-. ]\d{4}|1[3-9]\d{9})$"),
    Shape.NUMBER: regex.compile(r"^\d[\d\W]*$"),
    Shape.CODE: regex.compile(r"\d"),
    Shape.NAME: regex.compile(r"^\p{Lu}"),
}


@lru_cache(maxsize=65_536)
def shape_of(word: str) -> Shape:
    bare = word.strip()
    matches = (shape for shape, pattern in _SHAPE_PATTERNS.items() if pattern.search(bare))
    return next(matches, Shape.WORD)
