"""Finds swearing and slurs, by glin-profanity's lists."""

from collections.abc import Sequence
from functools import cache, lru_cache

import regex
from glin_profanity.data.dictionary import dictionary

from ..text import UNSPACED
from .languages import listed, stop_words

_find_words = regex.compile(
    rf"{UNSPACED}|[\w--{UNSPACED}]+(?:['’](?!s\b)\w+)?|🖕", regex.V1
).findall
# With letters hidden, or inside a longer word.
_is_disguised = regex.compile(r"(?i)fu+c+k|\b\p{L}{1,2}(?:\*{2,}|\*(?:ck|t|tch))|\bsh!t").search
# Chinese has no spaces, so its list would find one character, or a pair like these, anywhere.
_EVERYDAY_CHINESE = {
    "13点",
    "十三点",
    "九游",
    "刚度",
    "成人",
    "日你",
    "激情",
    "靠背",
    "妈妈的",
    "妈的",
    "娘的",
}


@cache
def swear_words(languages: tuple[str, ...]) -> frozenset[tuple[str, ...]]:
    """Each entry as its words. None is a stop word of another of the `languages`, as "con" is."""
    names = listed("profanity", languages)
    entries = {word.casefold() for name in names for word in dictionary.get_words(name)}
    entries -= listed("harmless", languages).union(*map(stop_words, languages))
    entries |= listed("swearing", languages)
    entries |= {f"{entry}s" for entry in entries if entry.isascii() and len(entry) > 3}
    entries |= {w for w in dictionary.get_words("chinese") if len(w) > 1} - _EVERYDAY_CHINESE
    # An entry with a symbol for a letter would fall apart into innocent pieces.
    plain = (e for e in entries if "".join(_find_words(e)) == e.replace(" ", ""))
    return frozenset(tuple(_find_words(entry.casefold())) for entry in plain)


@lru_cache(maxsize=32_768)
def swears(text: str, languages: tuple[str, ...]) -> bool:
    """
    >>> swears("What a f*cking mess", ("en",)), swears("A class in Scunthorpe", ("en",))
    (True, False)
    """
    return bool(_is_disguised(text)) or _holds_any(_find_words(text.casefold()), languages)


def _holds_any(words: Sequence[str], languages: tuple[str, ...]) -> bool:
    entries, lengths = swear_words(languages), _lengths(languages)
    return any(
        tuple(words[place : place + length]) in entries
        for place, word in enumerate(words)
        for length in lengths.get(word, ())
    )


@cache
def _lengths(languages: tuple[str, ...]) -> dict[str, set[int]]:
    """Those of the entries that begin with each word."""
    lengths: dict[str, set[int]] = {}
    for entry in swear_words(languages):
        lengths.setdefault(entry[0], set()).add(len(entry))
    return lengths
