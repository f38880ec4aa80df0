"""Decoded replies in the forms that callers of the stock `generate` expect."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.generation import BaseStreamer

from ..configuration import DialogConfig
from ..inputs import Reply
from ..inputs.batching import padded
from ..inputs.spelling import spelled_scores


def spelled_output(
    output: Any, prompt: Tensor, replies: Sequence[Reply], config: DialogConfig
) -> Any:
    """The `output` of decoding, in the tokenizer's ids and after the `prompt`."""
    spelled, pad_id = [reply.spelled() for reply in replies], config.pad_token_id
    ids = padded([[*chain(*(ids for _, ids in words))] for words in spelled]).to(prompt.device)
    sequences = torch.cat([prompt, ids], 1)
    if isinstance(output, Tensor):
        return sequences

    changes, beams = {"sequences": sequences, "cache": None}, output.get("beam_indices")
    for name in output.keys() & {"scores", "logits"}:
        steps = torch.stack(output[name], 1)  # [rows, steps, extended vocabulary]
        if beams is not None:
            steps = steps[beams.long(), torch.arange(beams.shape[1], device=beams.device)]
        rows = [spelled_scores(*row, config.vocab_size) for row in zip(spelled, steps, strict=True)]
        table = pad_sequence(rows, padding_value=-torch.inf)  # [ids, replies, vocabulary]
        for index, row in enumerate(rows):
            table[len(row) :, index, pad_id] = 0
        changes[name] = tuple(table)  # type: ignore[assignment]
    if beams is not None:
        own_row = torch.arange(len(replies), device=prompt.device)[:, None]
        changes["beam_indices"] = torch.where(ids != pad_id, own_row, -1)
    return type(output)(**{**output, **changes})


def stream(prompt: Tensor, replies: Sequence[Reply], streamer: BaseStreamer) -> None:
    """Hand over finished replies word by word. The last check cannot judge half of a detail."""
    streamer.put(prompt.cpu())
    spellings = ([ids for _, ids in reply.spelled()] for reply in replies)
    for words in filter(any, zip_longest(*spellings, fillvalue=[])):
        streamer.put(padded(words).squeeze(0))
    streamer.end()
