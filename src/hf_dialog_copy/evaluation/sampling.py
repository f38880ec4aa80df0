import random
from collections.abc import Sequence

from ..dialogue import Dialogue, examples_of


def some_dialogues(dialogues: Sequence[Dialogue], reply_role: str, replies: int) -> list[Dialogue]:
    """Random ones, always the same and in their own order, that hold about this many replies."""
    places = []
    for place in random.Random(0).sample(range(len(dialogues)), len(dialogues)):
        if replies > 0:
            places.append(place)
            replies -= sum(1 for _ in examples_of(dialogues[place], reply_role))
    return [dialogues[place] for place in sorted(places)]
