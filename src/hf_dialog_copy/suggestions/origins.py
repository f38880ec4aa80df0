"""Where each word of a reply came from, by the model's own gates and attention."""

from dataclasses import dataclass

import torch
from torch.nn.functional import pad

from ..inputs import Reply
from ..text import Blank
from .sampling import Sampler
from .sources import Place

SOURCES = ("generated", "conversation", "case")


@dataclass
class Word:
    text: str  # with any space before it, so that a reply is its words joined
    shares: dict[str, float]  # of its probability, from each of `SOURCES`
    source: str  # that has the largest share
    place: Place | None  # that the model attended to most, if that source is a copy
    is_blank: bool  # for a person to fill


def words_of(reply: Reply, sampler: Sampler, places: list[list[Place | None]]) -> list[Word]:
    if not reply.ids:
        return []
    ids = torch.cat([sampler.first_ids, sampler.first_ids.new_tensor([reply.ids])], 1)
    table, positions = sampler.model.source_shares(ids, sampler.state)
    table = pad(table.double(), (0, len(SOURCES) - table.shape[1])).round(decimals=4)
    words = []
    for step, (text, shares) in enumerate(zip(reply.pieces(), table.tolist(), strict=True)):
        if reply.is_changed[step]:  # the last check wrote it
            shares = [1.0, 0.0, 0.0]
        source = shares.index(max(shares))
        place = places[source - 1][positions[source - 1][step]] if source else None
        named = dict(zip(SOURCES, shares, strict=True))
        words.append(Word(text, named, SOURCES[source], place, text.strip() in Blank.BY_TEXT))
    return [word for word in words if word.text]
