"""Where each word of a reply came from, by the model's own gates and attention."""

from dataclasses import dataclass
from typing import Any

import torch

from ..generation import DecoderState
from ..modeling import DialogModel
from ..tokenization import SAYS_ID
from ..words import GLUE, Blank
from .situation import Place, Situation

SOURCES = ("generated", "conversation", "case")


@dataclass
class Word:
    text: str  # with any space before it, so that a reply is its words joined
    shares: dict[str, float]  # of its probability, from each of `SOURCES`
    source: str  # that has the largest share
    place: Place | None  # that the model attended to most, if that source is a copy
    is_blank: bool  # for a person to fill


def words_of(
    model: DialogModel, situation: Situation, start: DecoderState, ids: list[int]
) -> list[Word]:
    shares, positions = _trace(model, start, ids)
    words, is_glued = [], True
    decoded = situation.row.vocabulary.decode(ids, model.tokenizer)
    for step, text in enumerate(situation.words(ids)):
        if text != decoded[step]:  # the last check wrote it
            shares[step] = [1.0, 0.0, 0.0]
        if text and text != GLUE:
            source = max(range(len(SOURCES)), key=shares[step].__getitem__)
            words.append(
                Word(
                    text.removeprefix(" ") if is_glued else text,
                    dict(zip(SOURCES, shares[step], strict=True)),
                    SOURCES[source],
                    situation.places[source - 1][positions[source - 1][step]] if source else None,
                    text.strip() in Blank.BY_TEXT,
                )
            )
        is_glued = text == GLUE
    return words


def _trace(model: DialogModel, start: DecoderState, ids: list[int]) -> tuple[Any, Any]:
    """Each word's shares [words, 3], and its likeliest position in each source [sources, words]."""
    shares = torch.zeros(len(ids), len(SOURCES))
    positions = []
    if ids and model.config.copies_words:
        inputs = torch.tensor([[SAYS_ID, *ids]], device=model.device)
        output, words = model(inputs[:, :-1], cache=start), inputs[0, 1:]
        total = output.logits[0].gather(1, words[:, None])[:, 0]
        for source, attention in enumerate(output.mixture.attention_on(words), 1):
            copied = output.mixture.log_shares[:, source] + attention.logsumexp(-1)
            shares[:, source] = (copied - total).exp().clamp(max=1).cpu()
            positions.append(attention.argmax(-1).tolist())
    shares[:, 0] = (1 - shares.sum(1)).clamp(min=0)
    return shares.double().round(decimals=4).tolist(), positions
