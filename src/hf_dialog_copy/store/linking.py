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
    # These are what its export, feedback or facts call the customer.
    names = [set(entry.customer).difference(entry.hints, own) for entry in entries]
    by_id, by_detail = defaultdict[str, Places](list), defaultdict[str, Places](list)
    for place, entry in enumerate(entries):
        for its_id in (entry.dialogue.id, *entry.ids):
            if not its_id.startswith(NUMBERED):
                by_id[its_id].append(place)
        for detail in {*entry.customer, *entry.hints} - own:
            by_detail[detail].append(place)

    groups = list(by_id.values())
    for detail, places in by_detail.items():
        # One that stands beside many different customers' addresses is somebody else's.
        if len(places) > 1 and len({entries[n].customer for n in places}) <= MANY:
            owners = [n for n in places if detail in names[n]]
            groups.append(owners + _unless_told_apart(owners[:1] + places, names))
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
