"""Samples replies with the conversation's own generator, so that no other thread changes them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..generation import DialogGenerationMixin
from ..generation.loop import Choose, decode, is_plain_greedy
from ..generation.mixin import options_set
from ..inputs import EncodedPrompt, Reply

GREEDY = 1e-4  # as a temperature
_ONE_REPLY = {"do_sample": False, "num_return_sequences": 1, "return_dict_in_generate": False}


class Sampler:
    def __init__(self, model: DialogGenerationMixin, prompt: EncodedPrompt) -> None:
        self.model, self.prompt, self.generator = model, prompt, prompt.generator()
        self.options = options_set(model.generation_config, _ONE_REPLY)
        self.limit = self.options.get("max_new_tokens") or model.config.max_new_words
        self.first_ids, self.state = model.start([prompt])

    @property
    def is_plain(self) -> bool:
        """Whether the model's generation config asks for nothing special, such as beams."""
        return is_plain_greedy(self.options, self.model.config)

    @property
    def has_read_a_record(self) -> bool:
        """Since the latest turn. A record that is kept for its blanks alone does not count."""
        return bool(self.prompt.context[-1].features)

    def default(self) -> Reply:
        """The reply under the model's generation config, but never sampled."""
        ids = self.model.decode_replies(
            [self.prompt], self.first_ids, self.state, None, dict(_ONE_REPLY)
        )
        return self._reply(ids[0, 1:].tolist())

    def openings(self, count: int) -> list[Reply]:
        """The likeliest reply after each of the `count` likeliest first words."""

        def choice(logits: Tensor, rows: Tensor, step: int) -> Tensor:
            if step > 1:
                return logits.max(-1).indices
            best = logits[:, 0].topk(count)
            possible = best.indices.where(best.values.isfinite(), best.indices[:, :1])
            return possible.diagonal()[:, None]

        return self._run(count, choice, self.limit)

    def samples(self, temperatures: Sequence[float], limit: int | None = None) -> list[Reply]:
        by_row = torch.tensor(temperatures, device=self.first_ids.device)[:, None, None]

        def choice(logits: Tensor, rows: Tensor, step: int) -> Tensor:
            totals = (logits / by_row[rows]).softmax(-1).cumsum(-1)
            draws = torch.rand(len(logits), 1, 1, generator=self.generator).to(logits.device)
            below = 0.9999 * draws * totals[..., -1:]  # so never past the last word
            return torch.searchsorted(totals, below, right=True)[..., 0]

        return self._run(len(temperatures), choice, min(self.limit, limit or self.limit))

    def log_probs(self, ids: Tensor) -> Tensor:
        """[R, 1 + S, V] before each of the words `ids` [R, S], and after the last.

        They are the network's own: a case would only vouch for its own blanks.
        """
        state = self.state.without_aligned_copy().select(torch.zeros_like(ids[:, 0]))
        return self.model.step(torch.cat([self.first_ids.expand(len(ids), 1), ids], 1), state)[0]

    def _run(self, count: int, choice: Choose, limit: int) -> list[Reply]:
        if self.model.config.has_latent and count > 1:
            first_ids, state = self.model.start([self.prompt] * count, self.generator)
        else:
            first_ids = self.first_ids.expand(count, 1)
            state = self.state.select(torch.zeros_like(first_ids[:, 0]))
        decoded = decode(self.model, [self.prompt], first_ids, state, limit, choice)
        return list(map(self._reply, decoded[:, 1:].tolist()))

    def _reply(self, ids: list[int]) -> Reply:
        return self.model.read_reply(self.prompt, ids, self.options)
