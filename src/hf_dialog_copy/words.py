"""Text as the words that a model reads and copies, and back again without loss.

A word of letters or digits always carries one leading space, so that it is the same word at the
start of a turn, after a bracket and in mid-sentence. Where the text has no space there, `GLUE`
comes first and cancels it. Scripts written without spaces are split by character.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from types import MappingProxyType
from unicodedata import normalize

import regex

GLUE = "\ufdd0"  # a Unicode noncharacter: reserved for a program's own use

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]&&[^{UNSPACED}]]"
_JOINER = (
    r"[-_/@]|\.(?!\p{Lu}\p{Ll})|['’](?!s\b)"
    r"|(?<=\d):(?=\d)|(?<=\d),(?=\d{3}\b)|(?<=\d{3}) (?=\d{3})"
)
_LINK = r"https?://[!#-&*-;=?-Z_a-z~]*[A-Za-z0-9/=]"
_EMAIL = r"[A-Za-z0-9][A-Za-z0-9._%+-]{0,63}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
_SPACED_WORD = rf"{_LINK}|{_EMAIL}|{_LETTER}+(?:(?:{_JOINER}){_LETTER}+)*"
_PLACEHOLDER = r"\[[\p{Ll}\p{Han}]{1,12}\]"

# Both the `regex` module and the tokenizers library read this pattern.
WORD_PATTERN = rf" ?(?:{_SPACED_WORD}|{_PLACEHOLDER}|['’]s\b|[^\s{UNSPACED}]\p{{M}}*)|\S\p{{M}}*|\s"

find_words = regex.compile(WORD_PATTERN, regex.V1).findall  # as they stand, with no glue
_starts_with_letter = regex.compile(_LETTER, regex.V1).match
is_unspaced = regex.compile(UNSPACED).match


@lru_cache(maxsize=65_536)
def _with_glue(word: str) -> tuple[str, ...]:
    return (GLUE, " " + word) if _starts_with_letter(word) else (word,)


def split_words(text: str) -> list[str]:
    """
    >>> split_words("Order QX-48213, 谢谢")
    [' Order', ' QX-48213', ',', ' ', '谢', '谢']
    """
    text = text.replace(GLUE, "")
    words = list(chain.from_iterable(map(_with_glue, find_words(" " + text))))
    return words[1:] if words[0] == " " and not text.startswith(" ") else words


def plain_text(text: str) -> str:
    """Text as it is read, from a file or a live chat: in NFC, with plain line breaks, stripped.

    >>> plain_text(" Zoe\\u0301\\r\\n") == "Zoé"
    True
    """
    return _normalised(text).strip()


def _normalised(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    if text.isascii():
        return text
    # JSON can hold half of a surrogate pair, which nothing can save.
    return normalize("NFC", text.encode(errors="replace").decode().replace(GLUE, ""))


def typed_offsets(text: str) -> Sequence[int]:
    """For each character of `plain_text(text)`, and for its end, the offset in `text`.

    >>> list(typed_offsets(" e\\u0301\\r\\nb"))
    [1, 3, 5, 6]
    """
    plain, offsets = _normalised(text), range(len(text) + 1)
    start = len(plain) - len(plain.lstrip())
    if plain == text:
        return offsets[start:]
    # A character with its accents is normalised as one, and so is a CR LF.
    clusters = regex.finditer(r"\X", text)
    moved = [c.start() + n for c in clusters for n in range(len(_normalised(c[0])))]
    return [*moved, *[len(text)] * (1 + max(0, len(plain) - len(moved)))][start:]


def join_words(words: Iterable[str]) -> str:
    return "".join(words).removeprefix(" ").replace(GLUE + " ", "").replace(GLUE, "")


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


class Blank:
    """Words that stand where a detail was taken out, for the agent to fill."""

    NAME = " [name]"
    NUMBER = " [number]"
    PHONE = " [phone]"
    EMAIL = " [email]"
    LINK = " [link]"
    ADDRESS = " [address]"
    AMOUNT = " [amount]"
    ALL = (NAME, NUMBER, PHONE, EMAIL, LINK, ADDRESS, AMOUNT)
    BY_TEXT = MappingProxyType({blank.strip(): blank for blank in ALL})
    # A rare word of no known kind. It marks a hole in a stored case and is never written.
    OMITTED = " [omitted]"
