"""Finds a phrase in a text, with its near-duplicates.

Those differ only in case, spacing, punctuation, articles and words such as "please". So they can
never differ in a number, a name or a "not".
"""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from .words import UNSPACED

_FILLERS = {"a", "an", "the", "your", "please", "kindly", "just", "also", "bitte"}
_END = "."
_NUMBER = r"\d+(?:[.,:]\d+)*"
_DASH = regex.compile(r" ?[-–—] ?| to ")
_find_parts = regex.compile(
    r"\[[\p{Ll} ]+\]|\{\{[^{}\n]+\}\}|(?P<end>[.!?]+(?=\s|$)|[。！？\n])"
    rf"|(?P<number>{_NUMBER}(?:(?:{_DASH.pattern}){_NUMBER})*)"
    rf"|[〇零一二两三四五六七八九十百千万]+|{UNSPACED}|[\p{{S}}%]|[[\p{{L}}\p{{M}}]--{UNSPACED}]+(?:['’](?!s\b)\p{{L}}+)*",
    regex.V1,
).finditer
_filler_before = regex.compile(rf"(?ri)(?:\b(?:{'|'.join(_FILLERS)}),? )*\Z").match
_filler_after = regex.compile(rf"(?i)(?:,? (?:{'|'.join(_FILLERS)})\b)*").match
_has_joint = regex.compile(r"[A-Za-z\d][-/@_][A-Za-z\d]|[a-z]\.[a-z]").search
_split_ending = regex.compile(r"(?s)(.*?)([.!?。！？]*)").fullmatch
_ending_at = regex.compile(r"[.!?]+(?=\s|$)|[。！？]+|(?=\n|$)").match

PhraseKey = tuple[str, ...]


class Part(NamedTuple):
    key: str
    start: int
    end: int


def parts_of(text: str) -> list[Part]:
    """The words that tell phrases apart, and the ends of sentences between them."""
    parts: list[Part] = []
    for found in _find_parts(text):
        key = found[0].casefold().replace("’", "'")
        if found.lastgroup in ("end", "number"):
            key = _END if found["end"] else _DASH.sub("-", key)
        is_within = bool(parts) and parts[-1].key != _END
        is_a_label = is_within and found[0] == "A"  # as in "Plan A"
        if is_a_label or (key not in _FILLERS and (key != _END or is_within)):
            parts.append(Part(key, *found.span()))
    return parts[:-1] if parts and parts[-1].key == _END else parts


def phrase_key(text: str) -> PhraseKey:
    """
    >>> phrase_key("Please allow 5 to 7 days.") == phrase_key("allow 5-7 days")
    True
    """
    return tuple(part.key for part in parts_of(text))


def may_hold(text: str, key: PhraseKey) -> bool:
    """A quick test, which spares most texts a closer one."""
    folded = text.casefold()
    return all(word in folded for word in key if word.isalnum())


def find_phrase(text: str, key: PhraseKey) -> Iterator[tuple[int, int]]:
    """Where it stands, from its first word to its last."""
    parts, done = parts_of(text) if may_hold(text, key) else [], 0
    keys = tuple(part.key for part in parts)
    for first in range(len(keys)):
        if first >= done and keys[first : first + len(key)] == key:
            done = first + len(key)
            yield parts[first].start, parts[done - 1].end


def replace_phrase(text: str, old: str, new: str) -> str:
    """Where the text has `new` already, it stays, though `old` may be a part of that.

    >>> replace_phrase("Sorry, the refund takes 5 - 7 days!", "Your refund takes 5-7 days.",
    ...     "Your refund takes 10 days.")
    'Sorry, your refund takes 10 days.'
    """
    parts, new_key = parts_of(old), phrase_key(new)
    is_longer = len(new_key) > len(parts)
    kept = list(find_phrase(text, new_key)) if is_longer else []
    for start, end in reversed(list(find_phrase(text, phrase_key(old)))):
        if any(first <= start and end <= last for first, last in kept):
            continue
        is_joined = _has_joint(text, max(0, start - 2), start + 1) or _has_joint(
            text, end - 1, end + 2
        )
        if is_joined and not _has_joint(text, start, end):
            continue  # it is only a part of "twenty-five", or of a link
        # If the old phrase has a "the" or a "please" at an edge, the text's own goes too.
        if any(map(str.isalpha, old[: parts[0].start])):
            start = _filler_before(text[:start]).start()
        if any(map(str.isalpha, old[parts[-1].end :])):
            end = _filler_after(text, end).end()
        words, ending = _split_ending(new).groups()
        if ending and (its_ending := _ending_at(text, end)):
            words, end = words + ending, its_ending.end()
        text = text[:start] + _cased_like(words, old, text[start]) + text[end:]
    return text


def _cased_like(new: str, old: str, letter: str) -> str:
    """The phrase may stand at a sentence's start in one text, and in its middle in another."""
    if letter.isupper() and old[:1].islower():
        return new[:1].upper() + new[1:]
    if letter.islower() and old[:1].isupper() and new[1:2].islower():
        return new[:1].lower() + new[1:]
    return new
