"""Seeded samples of whole dialogues, sized by the examples that they hold."""

import random
from collections.abc import Iterable, Sequence
from itertools import groupby

from .turns import Example


def some_places(sizes: Sequence[int], total: int, seed: int = 0) -> list[int]:
    """Pick random indices until their `sizes` add up to `total`, and return them sorted."""
    places = []
    for place in random.Random(seed).sample(range(len(sizes)), len(sizes)):
        if total > 0:
            places.append(place)
            total -= sizes[place]
    return sorted(places)


def some_examples(examples: Iterable[Example], count: int) -> list[Example]:
    """About `count` of them, in their own order. No dialogue is split."""
    groups = [list(group) for _, group in groupby(examples, lambda example: id(example.dialogue))]
    return [x for place in some_places(list(map(len, groups)), count) for x in groups[place]]
