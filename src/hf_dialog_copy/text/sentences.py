"""Where sentences end, and where a text starts to go round in circles."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import regex

from .spans import Text
from .words import GLUE

_BETWEEN = regex.compile(r"(?<=[.!?…؟।][\"'”’)]?)\s+|(?<=[。！？])(?![。！？”])|\s*\n\s*")
_LOOP_WORDS = 8  # a run this long is not said twice by chance
_SENTENCE_WORDS = 4  # nor is a whole sentence this long, counting its full stop
_STUTTER_WORDS, _STUTTERS = 4, 3
_ENDS = set(".!?…؟।。！？\n")
_ABBREVIATIONS = {"mr", "mrs", "ms", "dr", "e.g", "i.e", "vs", "z.b"}
_CLOSING = set("\"'”’)]»」』）")


def sentences(text: str) -> list[str]:
    """
    >>> sentences("Hi. It costs $1.50! 好的。谢谢")
    ['Hi.', 'It costs $1.50!', '好的。', '谢谢']
    """
    return list(filter(None, _BETWEEN.split(text)))


def is_end(words: Sequence[str], place: int) -> bool:
    """Whether a sentence ends with this word. The full stop of "4." in a list ends none."""
    if words[place] != ".":
        return words[place].strip(" ") in _ENDS
    *before, last = [
        word for word in words[max(0, place - 3) : place] if word[-1:].isalnum() or word == "\n"
    ] or [""]
    is_numbering = last.strip().isdigit() and before[-1:] in ([], ["\n"])
    return not (is_numbering or last.strip().lower() in _ABBREVIATIONS)


def sentence_spans(words: Sequence[str]) -> list[tuple[int, int]]:
    """Where each sentence starts and ends, with any quote or line break that follows it.

    >>> sentence_spans([" Hi", "!", "\\n", " Mr", ".", " Hale"])
    [(0, 3), (3, 6)]
    """
    starts, has_ended = [0], False
    for place, word in enumerate(words):
        if word.strip(" ") in _ENDS:
            has_ended = has_ended or is_end(words, place)
        elif word == GLUE and "".join(words[place + 1 : place + 2]).strip()[:1].islower():
            has_ended = False  # as in "a .csv file"
        elif has_ended and word.strip() and (word not in _CLOSING or words[place - 1].isspace()):
            starts.append(place)
            has_ended = False
    return list(pairwise([*starts, len(words)]))


@lru_cache(maxsize=32_768)
def split_sentences(text: str) -> tuple[str, ...]:
    """The same as pieces of the text, each with the space after it.

    >>> split_sentences("1. Ask Mr. Hale. Then send a .csv file")
    ('1. Ask Mr. Hale. ', 'Then send a .csv file')
    """
    words = Text.of(text)
    ends = list(accumulate(map(len, words.shown())))
    starts = [ends[start - 1] for start, _ in sentence_spans(words.words) if start]
    starts = [start + (text[start : start + 1] == " ") for start in starts]
    return tuple(text[start:end] for start, end in pairwise([0, *starts, len(text)]))


def whole_sentences(words: Sequence[str]) -> int:
    """How many of the words make whole sentences.

    >>> whole_sentences([" Hi", ".", "\\n", " 4", ".", " Start"])
    2
    """
    count = next((n + 1 for n in reversed(range(len(words))) if is_end(words, n)), 0)
    while count and words[count - 1].isspace():
        count -= 1
    return count


def loop_start(words: Sequence[str], is_meant: Callable[[str], bool]) -> int | None:
    """The place of the first word that only repeats what came before it, if there is one.

    Args:
        is_meant: Whether a person wrote this stretch, so that a repeat at its end is no loop.

    >>> loop_start([" so", " very", " very", " very"], lambda text: False)
    2
    """
    folded = [word.strip(" ").casefold() for word in words]
    seen: dict[tuple[str, ...], int] = {}
    sentence = 0
    for end in range(1, len(words) + 1):
        starts = {end - _LOOP_WORDS}
        if folded[end - 1] in _ENDS:
            starts.add(sentence if end - sentence >= _SENTENCE_WORDS else -1)
            sentence = end
        repeats = [
            (seen.setdefault(tuple(folded[start:end]), start), start)
            for start in sorted(starts)
            if start >= 0
        ]
        for size in range(1, 1 + min(_STUTTER_WORDS, end // _STUTTERS)):
            first = end - _STUTTERS * size
            if folded[first : end - size] == folded[first + size : end]:
                repeats.append((first, first + size))
        for first, again in repeats:
            has_letters = any(map(str.isalpha, "".join(folded[again:end])))
            if first < again and has_letters and not is_meant("".join(words[first:end])):
                return again
    return None
