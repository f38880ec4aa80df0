"""Initials with which an agent signs, such as "^RR". They are too short to be blanked as names."""

from collections.abc import Container, Iterable, Sequence

import regex

from ..text import Text

# They end a message. A dash also stands before an airport's code, so it must follow a sentence.
_find_initials = regex.compile(
    r" *(?:\^ ?|(?<=[.!?\p{Extended_Pictographic}] *)[-–*~/] ?)(\p{Lu}{2,3})"
    r"(?=\.?(?: +https?://\S+| +\(?\d/\d\)?)*\s*\Z)"
).finditer
_CHARACTERS = 200  # from a reply's end


def initials_in(replies: Iterable[str]) -> set[str]:
    return {m[1] for reply in replies for m in _find_initials(reply[-_CHARACTERS:])}


def without_initials(words: Sequence[str], begun: Sequence[str], own: Container[str]) -> list[str]:
    """The `words`, with "" for any initials but the agent's `own`, unless they began to sign.

    >>> "".join(without_initials(Text.of("Please DM us. ^RR").words, [], {"KT"}))
    ' Please DM us.'
    """
    text, kept = Text([*begun, *words]), [*begun, *words]
    for found in _find_initials(text.string):
        start, end = text.words_at(*found.span())
        if found[1] not in own and start >= len(begun):
            kept[start:end] = [""] * (end - start)
    return kept[len(begun) :]
