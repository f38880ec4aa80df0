"""Samples replies with the conversation's own generator, so that no other thread changes them."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ..generation.loop import decode
from ..inputs import EncodedPrompt, Reply
from ..modeling import DialogModel

# From the log-probabilities [R, 1, V] and the step to the words [R, 1].
Choice = Callable[[Tensor, int], Tensor]


class Candidate(NamedTuple):
    reply: Reply
    log_prob: float  # the mean over its words


class Sampler:
    def __init__(self, model: DialogModel, prompt: EncodedPrompt) -> None:
        self.model, self.prompt, self.generator = model, prompt, prompt.generator()
        self.limit = model.generation_config.max_new_tokens or model.config.max_reply_words
        self.first_ids, self.state = model.start([prompt])

    def default(self) -> Candidate:
        """The reply under the model's generation config, such as its beams, but never sampled."""
        options = {"do_sample": False, "num_return_sequences": 1, "return_dict_in_generate": False}
        ids = self.model.decode_replies([self.prompt], self.first_ids, self.state, None, options)
        log_probs = self.model.step(ids[:, :-1], self.state)[0].gather(2, ids[:, 1:, None])
        return self._candidate(ids[0, 1:].tolist(), log_probs.flatten())

    def openings(self, count: int) -> list[Candidate]:
        """The likeliest reply after each of the `count` likeliest first words."""

        def choice(logits: Tensor, step: int) -> Tensor:
            if step > 1:
                return logits.max(-1).indices
            best = logits[:, 0].topk(count)
            possible = best.indices.where(best.values.isfinite(), best.indices[:, :1])
            return possible.diagonal()[:, None]

        return self._run(count, choice)

    def samples(self, count: int, temperature: float) -> list[Candidate]:
        def choice(logits: Tensor, step: int) -> Tensor:
            totals = (logits / temperature).softmax(-1).cumsum(-1)
            draws = torch.rand(len(logits), 1, 1, generator=self.generator).to(logits.device)
            below = 0.9999 * draws * totals[..., -1:]  # so never past the last word
            return torch.searchsorted(totals, below, right=True)[..., 0]

        return self._run(count, choice)

    def _run(self, count: int, choice: Choice) -> list[Candidate]:
        if self.model.config.has_latent and count > 1:
            first_ids, state = self.model.start([self.prompt] * count, self.generator)
        else:
            first_ids = self.first_ids.expand(count, 1)
            state = self.state.select(torch.zeros_like(first_ids[:, 0]))
        log_probs = torch.zeros(count, self.limit, device=first_ids.device)

        def choose(logits: Tensor, rows: Tensor, step: int) -> Tensor:
            ids = choice(logits, step)
            log_probs[rows, step - 1] = logits[:, 0].gather(1, ids)[:, 0]
            return ids

        sequences = decode(self.model, first_ids, state, self.limit, choose)[:, 1:].tolist()
        return list(map(self._candidate, sequences, log_probs.cpu()))

    def _candidate(self, ids: list[int], log_probs: Tensor) -> Candidate:
        reply = self.model.read_reply(self.prompt, ids)
        return Candidate(reply, float(log_probs[: len(reply.ids) + 1].mean()))
