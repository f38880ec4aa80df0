"""Logits for each position of a tokenizer's ids, as a causal language model gives them."""

from math import log

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..inputs.batching import padded
from ..inputs.spelling import align, spelled_scores
from ..inputs.template import replies_in
from .mixin import DialogGenerationMixin

_FLOOR = -30.0  # for words that the model cannot write, so that a loss stays finite


def token_logits(model: DialogGenerationMixin, input_ids: Tensor, kept: Tensor) -> Tensor:
    """[B, L, vocabulary] log-probabilities of the next id. Outside replies they are uniform."""
    size, pad_id, tokenizer = model.config.vocab_size, model.config.pad_token_id, model.tokenizer
    logits = torch.full((*input_ids.shape, size), -log(size), device=model.device)
    for row, mask in enumerate(kept):
        ids, places = input_ids[row, mask].tolist(), mask.nonzero()[:, 0].to(model.device)
        if not (spans := list(replies_in(ids, tokenizer, model.config))):
            continue
        prompts = model.encode_prompts([span.prompt for span in spans])
        replies = [
            align(ids[span.start : span.end], tokenizer, prompt.vocabulary)
            for span, prompt in zip(spans, prompts, strict=True)
        ]
        first, state = model.start(prompts)
        words = padded([[word for word, _ in reply] for reply in replies]).to(first.device)
        log_probs = model.step(torch.cat([first, words], 1), state)[0]
        missing = max(len(prompt.vocabulary) for prompt in prompts) - log_probs.shape[-1]
        log_probs = pad(log_probs, (0, missing), value=_FLOOR).clamp(min=_FLOOR)
        for (_, start, end), reply, its in zip(spans, replies, log_probs, strict=True):
            scores = spelled_scores([*reply, (pad_id, [pad_id])], its, size)  # and for a next id
            is_open = end == len(ids) and (start == end or ids[-1] != model.config.eos_token_id)
            scores = scores[(start == 0) : end - start + is_open].clamp(min=_FLOOR)
            logits[row, places[max(0, start - 1) :][: len(scores)]] = scores.float()
    return logits
