"""How an act steers a reply (HRG section 3.1). HRG and CCN both take it from here."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ...inputs.batching import reply_ids
from ...text.tokenizer import PAD_ID
from .expression import ActClassifier, TextCNN, act_logits

_SPARE_UNITS = 16


def latent_size_for(acts: Sequence[str]) -> int:
    """Eq. 6 needs more units than there are acts."""
    return len(acts) + max(_SPARE_UNITS, len(acts) // 3)


class ActSteering:
    """For a `DialogModel`, which calls `add_steering` as it makes its layers."""

    config: Any
    embed: Any
    vocabulary: dict[str, int]

    def add_steering(self, latent_size: int) -> None:
        config = self.config
        self.cnn = TextCNN(config.embedding_size, config.num_filters, latent_size)
        self.act_classifier = ActClassifier(latent_size, len(config.acts))
        self.act_predictor = nn.Linear(config.hidden_size, len(config.acts))

    def logits_of(self, acts: Tensor) -> Tensor:
        """a [B, acts] for a reply that surely performs `acts` [B]."""
        return act_logits(acts, len(self.config.acts), self.config.act_epsilon)

    def expression_of(self, logits: Tensor, z: Tensor, frozen: bool = False) -> Tensor:
        """e [B, Z] by Eq. 6."""
        # The softmax ignores their mean, so it can drift.
        return self.act_classifier.inverse(logits - logits.mean(-1, keepdim=True), z, frozen)

    @torch.no_grad()
    def expressions(self, replies: Sequence[str]) -> Tensor:
        """e [B, Z] of each reply (Eq. 3)."""
        ids = reply_ids(replies, self.vocabulary, self.config).to(self.act_classifier.weight.device)
        return self.cnn(self.embed(ids), ids != PAD_ID)

    @torch.no_grad()
    def acts_seen_in(self, replies: Sequence[str]) -> list[int]:
        """The act that each performs, by Eq. 4."""
        return self.act_classifier(self.expressions(replies)).argmax(-1).tolist() if replies else []
