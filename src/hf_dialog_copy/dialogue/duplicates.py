"""Which dialogues are really the same conversation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import ceil

from scipy.cluster.hierarchy import DisjointSet

from .turns import Dialogue

# An export may repeat a conversation a few times. More identical copies than this mean that
# different customers had the same standard exchange.
COPIES_OF_ONE_CONVERSATION = 5


def _texts(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(turn.content for turn in dialogue.turns)


def conversations(dialogues: Sequence[Dialogue]) -> list[list[Dialogue]]:
    """Group dialogues that share an id, or of which one is a copy or the start of another."""
    sets = DisjointSet(dialogue.id for dialogue in dialogues)
    by_text = sorted((_texts(dialogue), dialogue.id) for dialogue in dialogues)
    for (start, start_id), (texts, its_id) in pairwise(by_text):
        if texts[: len(start)] == start:
            sets.merge(start_id, its_id)
    groups = defaultdict(list)
    for dialogue in dialogues:
        groups[sets[dialogue.id]].append(dialogue)
    return list(groups.values())


def customers_in(group: Sequence[Dialogue]) -> int:
    """How many separate conversations a group counts as."""
    return ceil(max(Counter(map(_texts, group)).values()) / COPIES_OF_ONE_CONVERSATION)
