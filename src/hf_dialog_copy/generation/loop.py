"""The fast decoding loop. The stock one costs more for each call, step and finished reply."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..configuration import DialogConfig
from ..inputs import EncodedPrompt
from .constraints import Choose, WordingConstraint
from .decoder import Decoder
from .state import DecoderState

_PLAIN = {
    "do_sample": False,
    "num_beams": 1,
    "num_return_sequences": 1,
    "return_dict_in_generate": False,
}
_ANY_VALUE = {"max_new_tokens", "transformers_version", "use_cache"}
_LOOP_INTERVAL, _LOOP_WORDS = 32, 20


def is_plain_greedy(options: Mapping[str, Any], config: DialogConfig) -> bool:
    """Whether the `options` that are set ask for nothing that `decode` would ignore."""
    plain = _PLAIN | {name: getattr(config, name) for name in ("pad_token_id", "eos_token_id")}
    others = options.keys() - _ANY_VALUE
    return options.get("max_new_tokens", 0) > 0 and all(
        isinstance(options[name], int) and options[name] == plain.get(name) for name in others
    )


def _check_interval(ids: Tensor) -> int:
    """How often to check for finished replies. On a GPU, each check waits for the device."""
    return 1 if ids.is_cpu else 8


def _likeliest(logits: Tensor, rows: Tensor, step: int) -> Tensor:
    return logits.max(-1).indices


def _is_stuck(ids: Tensor) -> Tensor:
    """[B] whether the last words of a row have come twice before, so that going on is a waste."""
    runs = ids.unfold(1, _LOOP_WORDS, 1)
    return (runs == runs[:, -1:]).all(-1).sum(-1) > 2


@torch.inference_mode()
def decode(
    model: Decoder,
    prompts: Sequence[EncodedPrompt],
    ids: Tensor,
    state: DecoderState,
    limit: int,
    choose: Choose | None = None,
) -> Tensor:
    """`ids` [B, 1] and up to `limit` words after them: the likeliest, or those of `choose`.

    Ids after the end of a row's turn are to be ignored.
    """
    sequences = ids.new_full((len(ids), 1 + limit), model.config.pad_token_id)
    sequences[:, :1] = ids
    rows = torch.arange(len(ids), device=ids.device)
    ended = torch.zeros_like(ids, dtype=torch.bool)
    interval, end = _check_interval(ids), model.config.eos_token_id
    constraint = WordingConstraint.of(model, prompts)
    for step in range(1, 1 + limit):
        if constraint:
            log_probs, state = model.step(ids, state)
            ids = constraint.choose(log_probs, rows, step, choose or _likeliest)
        elif choose:
            log_probs, state = model.step(ids, state)
            ids = choose(log_probs, rows, step)
        else:
            ids, state = model.greedy_step(ids, state)
        sequences[rows, step] = ids.squeeze(1)
        ended |= ids == end
        if step % _LOOP_INTERVAL == 0:
            ended |= _is_stuck(sequences[rows, : step + 1])[:, None]
        if step % interval == 0 and 4 * (count := int(ended.sum())) >= len(rows):
            if count == len(rows):
                break
            going = (~ended).nonzero()[:, 0]
            rows, ids, ended, state = rows[going], ids[going], ended[going], state.select(going)
    return sequences[:, : 1 + step]
