"""Which of a search's candidates a model reads."""

from collections.abc import Sequence

import numpy as np

from ..text.similarity import overlaps


def varied(candidates: Sequence[int], replies: Sequence[str], count: int) -> list[int]:
    """Take the best match, and then greedily add the replies most like those not yet covered."""
    if len(candidates) <= count or count <= 1:
        return list(candidates[:count])
    covered, chosen = overlaps([replies[case] for case in candidates]), [0]
    while len(chosen) < count:
        covered = np.maximum(covered, covered[chosen[-1]])  # row n: if n were chosen too
        coverage = covered.sum(1)
        coverage[chosen] = -1
        chosen.append(int(coverage.argmax()))
    return [candidates[place] for place in chosen]
