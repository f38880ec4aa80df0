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
from .customers import customer_digest, customer_keys, is_unsalted
from .entries import Entry, fingerprint, id_digest

# In UTF-8, the last 64 are the bytes after a character's first.
_LETTERS = (string.ascii_letters + string.digits).encode() + bytes(range(0x80, 0xC0))
_TO_SHAPE = bytes.maketrans(_LETTERS, b"x" * len(_LETTERS))
_PARTICULAR = 20  # bytes from the customer. Many conversations begin alike before that
_MAX_ALIKE = 100  # conversations with one start, among which a customer's is looked for


class Start(NamedTuple):
    """A conversation up to the end of one of its lines."""

    position: int  # of that line's turn
    is_particular: bool
    heard: int  # the customer's turns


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
    shape = letters = size = heard = 0
    starts = {}
    for position, turn in enumerate(turns):
        heard += turn.role != reply_role
        for line in _lines(turn.content):
            shape = zlib.crc32(line.translate(_TO_SHAPE) + b"\n", shape)
            letters = zlib.crc32(line + b"\n", letters)
            size += len(line) * (turn.role != reply_role)
            starts[_mark(shape, letters)] = Start(position, size >= _PARTICULAR, heard)
    return starts


class Identity(NamedTuple):
    """What recognises a stored conversation. It holds no text, so it can outlast an erasure.

    Most fields are those of `Entry`.

    Args:
        by_text: Whether its text is enough, where a copy has none of its ids.
    """

    mark: str
    ids: Sequence[str]
    is_named: bool
    feedback_ids: Sequence[str]
    customer: Sequence[str]
    turns: int
    fingerprint: int
    by_text: bool = True

    @classmethod
    def of(cls, entry: Entry) -> Self:
        customer = list(filter(is_unsalted, entry.customer))
        names = sorted(entry.all_ids), entry.is_named, entry.feedback_ids
        return cls(entry.mark, *names, customer, len(entry.dialogue.turns), entry.fingerprint)

    def up_to(self, mark: str) -> Self:
        """That of the conversation as far as one of its replies."""
        return self._replace(mark=mark, turns=0, fingerprint=-1)


class Batch:
    """Conversations on their way in, in the model's roles and not yet blanked.

    Args:
        blanked: The same once they are, for stored ones whose marks were made from such text.
        is_feedback: Whether their ids are from feedback, and not from a file.
    """

    def __init__(
        self,
        dialogues: Sequence[Dialogue],
        reply_role: str,
        blanked: Sequence[Dialogue] = (),
        is_feedback: bool = False,
    ) -> None:
        self.dialogues, self.reply_role = dialogues, reply_role
        self._blanked, self._is_feedback = blanked, is_feedback

    @cached_property
    def starts(self) -> list[dict[str, Start]]:
        starts = [starts_of(dialogue.turns, self.reply_role) for dialogue in self.dialogues]
        for its, original, blanked in zip(starts, self.dialogues, self._blanked, strict=False):
            if blanked.turns != original.turns:
                its.update(starts_of(blanked.turns, self.reply_role))
        return starts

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

    def customer(self, place: int) -> set[str]:
        return set(map(customer_digest, customer_keys(self.dialogues[place], self.reply_role)))

    def with_id(self, ids: Iterable[str]) -> list[int]:
        return [place for its_id in ids for place in self._by_id.get(its_id, ())]

    def holding(self, known: Identity) -> list[int]:
        """The places of those that are the `known` conversation, or go on from it.

        An id alone would not do: two files may give it to different conversations.
        """
        same_id = [place for place in self.with_id(known.ids) if self._begins_with(place, known)]
        return same_id or (self._by_text(known) if known.by_text else [])

    def _begins_with(self, place: int, known: Identity) -> bool:
        start = Dialogue("", self.dialogues[place].turns[: known.turns])
        is_same = len(start.turns) == known.turns and fingerprint(start) == known.fingerprint
        return is_same or known.mark in self.starts[place]

    def _by_text(self, known: Identity) -> list[int]:
        """Many conversations begin with the same question and macro, so this is wary."""
        alike = self._by_mark.get(known.mark, [])
        if not alike or len(alike) > _MAX_ALIKE:
            return []
        theirs = [
            p for p in alike if known.customer and self.customer(p).intersection(known.customer)
        ]
        places = theirs or alike
        dialogue, start = self.dialogues[places[0]], self.starts[places[0]][known.mark]
        is_named = not dialogue.id.startswith(UNNAMED)
        is_another = (
            any(self.dialogues[place].id != dialogue.id for place in places)
            or (known.customer and not theirs and self.customer(places[0]))
            or (is_named and (known.feedback_ids if self._is_feedback else known.is_named))
        )
        # Feedback and an export may have different ids for it, but one exchange cannot show that.
        has_two_ids = is_named and (known.is_named or known.feedback_ids) and not theirs
        is_enough = start.is_particular and (start.heard > 1 or not has_two_ids)
        is_whole = start.position == len(dialogue.turns) - 1
        return places if not is_another and (is_enough or is_whole) else []
