"""Works out which stored conversations are one customer's."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..dialogue.duplicates import COPIES_OF_ONE_CONVERSATION
from ..privacy.learning import MANY
from .customers import customer_digest
from .entries import NUMBERED, Entry

Places = list[int]


def customer_numbers(entries: Sequence[Entry], own_addresses: Collection[str] = ()) -> np.ndarray:
    """[entries] a number for each one's customer. In doubt, two conversations get the same."""
    own = set(map(customer_digest, own_addresses))
    names = [set(entry.customer).difference(entry.hints, own) for entry in entries]
    by_name, by_id, by_hint = (defaultdict[Hashable, Places](list) for _ in range(3))
    for place, entry in enumerate(entries):
        for name in names[place]:
            by_name[name].append(place)
        for its_id in (entry.dialogue.id, *entry.ids):
            if not its_id.startswith(NUMBERED):
                by_id[its_id].append(place)
        for hint in set(entry.hints) - own:
            by_hint[hint].append(place)

    # An address that stands beside many different customers' is somebody else's.
    groups = [p for p in by_name.values() if len(set().union(*(names[n] for n in p))) <= MANY]
    groups += by_id.values()
    groups += (_unless_told_apart(places, names) for places in by_hint.values())
    told = [name or entry.feedback_ids for name, entry in zip(names, entries, strict=True)]
    groups += (_unless_told_apart(places, told) for places in _copies(entries))

    edges = np.array([(p[0], other) for p in groups for other in p[1:]], int).reshape(-1, 2)
    graph = coo_array((np.ones(len(edges), bool), edges.T), (len(entries), len(entries)))
    return connected_components(graph, directed=False)[1]


def _unless_told_apart(places: Places, names: Sequence[Collection[str]]) -> Places:
    """Of those that say whose they are, only one is taken. Its own name finds its others."""
    return [n for n in places if not names[n]] + [n for n in places if names[n]][:1]


def _copies(entries: Sequence[Entry]) -> Iterator[Places]:
    """Those that are the same word for word, and each that is the start of another."""
    texts = [tuple(turn.content for turn in entry.dialogue.turns) for entry in entries]
    same = defaultdict[Hashable, Places](list)
    for place, entry in enumerate(entries):
        same[texts[place], entry.fingerprint].append(place)
    for places in same.values():
        # In a file, many copies mean a standard exchange. A client may just repeat itself.
        sent = [place for place in places if entries[place].origin == "sent"]
        filed = [place for place in places if entries[place].origin != "sent"]
        yield sent + filed[:1]
        for start in range(0, len(filed), COPIES_OF_ONE_CONVERSATION):
            yield filed[start : start + COPIES_OF_ONE_CONVERSATION]
    for start, other in pairwise(sorted(range(len(entries)), key=texts.__getitem__)):
        if texts[start] != texts[other] and texts[other][: len(texts[start])] == texts[start]:
            yield [start, other]
