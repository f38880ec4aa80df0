"""Finds swearing and slurs, by glin-profanity's lists."""

from collections.abc import Sequence
from functools import cache, lru_cache

import regex
from glin_profanity.data.dictionary import dictionary

from .languages import listed, stop_words
from .unspaced import chinese_words

_find_words = regex.compile(r"[\w--\p{Han}]+(?:['’](?!s\b)\w+)?|🖕", regex.V1).findall
_find_chinese = regex.compile(r"\p{Han}[\p{Han}a-z]*").findall
_without_bold = regex.compile(r"(?<![\w*])\*\*(\w[^*\n]*)\*\*").sub
# With letters hidden, or inside a longer word.
_is_disguised = regex.compile(
    r"(?i)fu+c+k|bullshit|\b\p{L}{1,2}(?:\*{2,}|\*(?:ck|t|tch))|\bsh!t|\ba\$\$"
).search
# The list has single characters and these too, which have everyday uses.
_EVERYDAY_CHINESE = frozenset(
    _find_chinese("十三点 九游 刚度 成人 日你 激情 靠背 妈妈的 妈的 娘的")
)
_LONGEST_CHINESE = 5  # words


@cache
def swear_words(languages: tuple[str, ...]) -> frozenset[tuple[str, ...]]:
    """Each entry as its words. None is a stop word of another of the `languages`, as "con" is."""
    names = listed("profanity", languages)
    entries = {word.casefold() for name in names for word in dictionary.get_words(name)}
    entries -= listed("harmless", languages).union(*map(stop_words, languages))
    entries |= listed("swearing", languages)
    entries |= {f"{entry}s" for entry in entries if entry.isascii() and len(entry) > 3}
    # An entry with a symbol for a letter would fall apart into innocent pieces.
    plain = (e for e in entries if "".join(_find_words(e)) == e.replace(" ", ""))
    return frozenset(tuple(_find_words(entry)) for entry in plain)


@lru_cache(maxsize=32_768)
def swears(text: str, languages: tuple[str, ...]) -> bool:
    """
    >>> swears("What a f*cking mess", ("en",)), swears("A class in Scunthorpe", ("en",))
    (True, False)
    """
    text = _without_bold(r"\1", text).casefold()
    if _is_disguised(text) or _holds_any(_find_words(text), languages):
        return True
    return not text.isascii() and any(map(_swears_in_chinese, _find_chinese(text)))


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


def _swears_in_chinese(run: str) -> bool:
    """By whole words, since the end of one and the start of the next may spell anything."""
    words = chinese_words(run)
    return any(
        "".join(words[start : start + 1 + more]) in _chinese_list()
        for start in range(len(words))
        for more in range(_LONGEST_CHINESE)
    )


@cache
def _chinese_list() -> frozenset[str]:
    words = dictionary.get_words("chinese")
    return frozenset(word.casefold() for word in words if len(word) > 1) - _EVERYDAY_CHINESE
