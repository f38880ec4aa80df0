"""Words as the numbers by which runs of them are compared, whatever their case and punctuation."""

import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from .blanks import Blank, is_blank
from .sentences import is_end
from .words import GLUE, split_words

# The other keys are hashes.
MARK, END, BLANK = range(3)

Context = tuple[int, int]  # the keys of the two words before a word
START: Context = END, END  # of a sentence

_is_mark = regex.compile(rf"[\s{GLUE}[\p{{P}}--[#%&*@/\\_]]]*", regex.V1).fullmatch


@lru_cache(maxsize=131_072)
def key_of_word(word: str) -> int:
    """
    >>> key_of_word(" Thanks") == key_of_word(" thanks"), key_of_word(" [name]") == BLANK
    (True, True)
    """
    if is_end([word], 0):
        return END
    if _is_mark(word):
        return MARK
    if is_blank(word):
        return BLANK
    return zlib.crc32(word.strip().casefold().replace("’", "'").encode())


OMITTED = key_of_word(Blank.OMITTED)


def key_at(words: Sequence[str], place: int) -> int:
    """The full stop of "Mr." is only a mark."""
    key = key_of_word(words[place])
    return MARK if key == END and not is_end(words, place) else key


def is_skipped(context: Context, key: int) -> bool:
    """Marks say nothing, and neither does a second blank or end in a row."""
    return key == MARK or (key in (END, BLANK) and key == context[1])


def after(context: Context, key: int) -> Context:
    if is_skipped(context, key):
        return context
    return START if key == END else (context[1], key)


def runs_in(words: Sequence[str]) -> Iterator[tuple[Context, int]]:
    """Each key that counts, with its context. The last sentence gets an end if it has none."""
    context = START
    for key in (*(key_at(words, place) for place in range(len(words))), END):
        if not is_skipped(context, key):
            yield context, key
            context = after(context, key)


def keys_of(text: str) -> list[int]:
    return [key for _, key in runs_in(split_words(text))]
