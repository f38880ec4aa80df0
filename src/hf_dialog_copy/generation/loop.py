"""A plain decoding loop, without the stock one's cost for each call, step and finished reply."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from ..tokenization import END_ID, PAD_ID
from .state import DecoderState

_PLAIN = {
    "do_sample": False,
    "num_beams": 1,
    "num_return_sequences": 1,
    "return_dict_in_generate": False,
    "pad_token_id": PAD_ID,
    "eos_token_id": END_ID,
}
_ANY_VALUE = {"max_new_tokens", "transformers_version", "use_cache"}

# From the logits [R, 1, V] of the `rows` [R] that go on, and the step, to their words [R, 1].
Choose = Callable[[Tensor, Tensor, int], Tensor]


def is_plain_greedy(options: Mapping[str, Any]) -> bool:
    """Whether the `options` that are set ask for nothing that `decode` would ignore."""
    others = options.keys() - _ANY_VALUE
    return options.get("max_new_tokens", 0) > 0 and all(
        name in _PLAIN and isinstance(options[name], int) and options[name] == _PLAIN[name]
        for name in others
    )


def _check_interval(ids: Tensor) -> int:
    """Steps between looks for finished replies. Each look makes the host wait for a GPU."""
    return 1 if ids.is_cpu else 8


@torch.inference_mode()
def decode(
    model: Any, ids: Tensor, state: DecoderState, limit: int, choose: Choose | None = None
) -> Tensor:
    """`ids` [B, 1] and up to `limit` words after them. What follows a row's end means nothing."""
    sequences = ids.new_full((len(ids), 1 + limit), PAD_ID)
    sequences[:, :1] = ids
    rows = torch.arange(len(ids), device=ids.device)
    ended = torch.zeros_like(ids, dtype=torch.bool)
    interval = _check_interval(ids)
    for step in range(1, 1 + limit):
        if choose is None:
            ids, state = model.likeliest(ids, state)
        else:
            output = model(ids, cache=state)
            ids, state = choose(output.logits, rows, step), output.cache
        sequences[rows, step] = ids.squeeze(1)
        ended |= ids == END_ID
        if step % interval == 0 and 4 * (count := int(ended.sum())) >= len(rows):
            if count == len(rows):
                break
            going = (~ended).nonzero()[:, 0]
            rows, ids, ended, state = rows[going], ids[going], ended[going], state.select(going)
    return sequences[:, : 1 + step]
