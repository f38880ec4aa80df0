"""Recognises a conversation in later data, though its details were blanked or its text erased.

A mark is a checksum of where a text has spaces and punctuation, with 16 bits more for its letters.
That tells conversations apart, and says too little for a blanked detail to be worked out.
"""

import string
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from ..dialogue import UNNAMED, Dialogue, Turn
from .entries import Entry, fingerprint, id_digest

# In UTF-8, the last 64 are the bytes after a character's first.
_LETTERS = (string.ascii_letters + string.digits).encode() + bytes(range(0x80, 0xC0))
_TO_SHAPE = bytes.maketrans(_LETTERS, b"x" * len(_LETTERS))
_PARTICULAR = 20  # bytes from the customer. Many conversations begin alike before that


class Start(NamedTuple):
    """A conversation up to the end of one of its lines."""

    position: int  # of that line's turn
    is_particular: bool


def _lines(text: str) -> list[bytes]:
    return [b" ".join(words) for line in text.encode().split(b"\n") if (words := line.split())]


def _mark(shape: int, letters: int) -> str:
    return f"{shape:08x}{letters & 0xFFFF:04x}"


def mark_of(turns: Sequence[Turn]) -> str:
    """The same however the text is spaced, and however a speaker's messages are joined."""
    text = b"".join(line + b"\n" for turn in turns for line in _lines(turn.content))
    return _mark(zlib.crc32(text.translate(_TO_SHAPE)), zlib.crc32(text))


def starts_of(turns: Sequence[Turn], reply_role: str) -> dict[str, Start]:
    """By their marks, the shortest first."""
    shape = letters = heard = 0
    starts = {}
    for position, turn in enumerate(turns):
        for line in _lines(turn.content):
            shape = zlib.crc32(line.translate(_TO_SHAPE) + b"\n", shape)
            letters = zlib.crc32(line + b"\n", letters)
            heard += len(line) * (turn.role != reply_role)
            starts[_mark(shape, letters)] = Start(position, heard >= _PARTICULAR)
    return starts


class Identity(NamedTuple):
    """What recognises a stored conversation. It holds no text, so it can outlast an erasure."""

    ids: Sequence[str]
    is_named: bool
    turns: int
    fingerprint: int
    mark: str

    @classmethod
    def of(cls, entry: Entry) -> Self:
        count = len(entry.dialogue.turns)
        return cls(sorted(entry.all_ids), entry.is_named, count, entry.fingerprint, entry.mark)


class Batch:
    """Conversations on their way in, in the model's roles and not yet blanked."""

    def __init__(self, dialogues: Sequence[Dialogue], reply_role: str) -> None:
        self.dialogues, self.reply_role = dialogues, reply_role

    @cached_property
    def starts(self) -> list[dict[str, Start]]:
        return [starts_of(dialogue.turns, self.reply_role) for dialogue in self.dialogues]

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, dialogue in enumerate(self.dialogues):
            places[id_digest(dialogue.id)].append(place)
        return places

    @cached_property
    def _by_mark(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, starts in enumerate(self.starts):
            for mark in starts:
                places[mark].append(place)
        return places

    def labels(self) -> Iterator[str]:
        """Those of any stored conversation that could be one of these."""
        yield from (f"id {its_id}" for its_id in self._by_id)
        yield from (f"mark {mark}" for mark in self._by_mark)

    def with_id(self, ids: Iterable[str]) -> list[int]:
        return [place for its_id in ids for place in self._by_id.get(its_id, ())]

    def holding(self, known: Identity) -> list[int]:
        """The places of those that are the `known` conversation, or go on from it.

        An id alone would not do: two files may give it to different conversations.
        """
        same_id = [place for place in self.with_id(known.ids) if self._begins_with(place, known)]
        return same_id or self._only_one_with(known)

    def _begins_with(self, place: int, known: Identity) -> bool:
        start = Dialogue("", self.dialogues[place].turns[: known.turns])
        is_same = len(start.turns) == known.turns and fingerprint(start) == known.fingerprint
        return is_same or known.mark in self.starts[place]

    def _only_one_with(self, known: Identity) -> list[int]:
        """Where an id is lacking, the text decides, unless many conversations could begin so."""
        places = self._by_mark.get(known.mark, [])
        if not places or any(self.dialogues[p].id != self.dialogues[places[0]].id for p in places):
            return []
        dialogue, start = self.dialogues[places[0]], self.starts[places[0]][known.mark]
        if known.is_named and not dialogue.id.startswith(UNNAMED):
            return []
        return places if start.is_particular or start.position == len(dialogue.turns) - 1 else []
