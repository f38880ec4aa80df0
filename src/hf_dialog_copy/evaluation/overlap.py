"""Which examples a model has already met in training."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase

from ..dialogue import Example
from ..text import Blank
from .metrics import terms_of

_BLANK = re.compile("|".join([*map(re.escape, sorted(Blank.TEXTS)), r"\{\{[^{}]*\}\}"]))
_ANY, _BETWEEN_TURNS = "*", "|"

Key = tuple[str, ...]


class TrainingPairs:
    """Each case's last turn and reply, without case or punctuation.

    The bank is blanked, so a blank matches any words, as long as most words match exactly.
    """

    def __init__(self, cases: Iterable[Example]) -> None:
        self.keys = set(map(_key, cases))
        blanked = [key for key in self.keys if _ANY in key]
        counts = Counter(term for key in blanked for term in set(key))
        self.by_rarest_term: dict[str, list[Key]] = defaultdict(list)
        for key in blanked:
            self.by_rarest_term[min(set(key) - {_ANY}, key=counts.__getitem__)].append(key)

    def __contains__(self, example: Example) -> bool:
        key = _key(example)
        terms = {_ANY, *key}
        return key in self.keys or any(
            terms.issuperset(pattern)
            and 2 * (len(pattern) - pattern.count(_ANY) - 1) > len(key) - 1
            and fnmatchcase(" ".join(key), " ".join(pattern))
            for term in terms
            for pattern in self.by_rarest_term.get(term, ())
        )


def _key(example: Example) -> Key:
    before, reply = (
        [term for piece in _BLANK.split(turn.content) for term in (_ANY, *terms_of(piece))][1:]
        for turn in example.turns(max_context=1)
    )
    return (*before, _BETWEEN_TURNS, *reply)
