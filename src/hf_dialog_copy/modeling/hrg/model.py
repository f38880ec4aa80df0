"""Hierarchical Response Generation (Zhang and Zhang, 2019). docs/hrg.md maps its equations here."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...configuration import HRGConfig
from ...inputs.batching import IGNORE_INDEX, reply_ids
from ...text.tokenizer import PAD_ID
from .act_model import LatentActModel, Terms, act_loss, or_likeliest
from .encoder import EncodedContext
from .expression import ActClassifier, GaussianNetwork, TextCNN, act_divergence, act_logits


class HRGModel(LatentActModel):
    """Drafts a reply that performs a given dialogue act, or the act that it expects."""

    config_class = HRGConfig
    config: HRGConfig

    def __init__(self, config: HRGConfig) -> None:
        super().__init__(config, config.use_expression_attention)
        latent, acts = config.latent_size, len(config.acts)
        self.cnn = TextCNN(config.embedding_size, config.num_filters, latent)
        self.act_classifier = ActClassifier(latent, acts)
        self.recognition = GaussianNetwork(latent, latent)
        self.act_predictor = nn.Linear(config.hidden_size, acts)
        self.post_init()

    def condition(
        self, context: EncodedContext, acts: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        acts = or_likeliest(acts, self.act_predictor(context.latest))
        return self._expression(self._logits_of(acts), self.prior(context.latest).at(noise)), acts

    def condition_on_reply(
        self, ids: Tensor, words: Tensor, labels: Tensor, context: EncodedContext, acts: Tensor
    ) -> tuple[Tensor, Terms]:
        """The terms of Eq. 12 besides the reconstruction, and the act predictor's."""
        expression = self.cnn(words, ids != PAD_ID)  # Eq. 3
        logits = self.act_classifier(expression)  # Eq. 4
        posterior = self.recognition(expression)  # Eq. 13
        z = posterior.at(torch.randn_like(posterior.mean))
        act_kl = act_divergence(logits, self._logits_of(acts.clamp(min=0)))  # Eq. 14
        return self._expression(logits.detach().float(), z), {
            "kl": posterior.divergence(self.prior(context.latest)).mean(),
            "act_kl": (act_kl * (acts != IGNORE_INDEX)).mean(),
            "act_prediction": act_loss(self.act_predictor(self.dropout(context.latest)), acts),
        }

    def _logits_of(self, acts: Tensor) -> Tensor:
        return act_logits(acts, len(self.config.acts), self.config.act_epsilon)

    def _expression(self, logits: Tensor, z: Tensor) -> Tensor:
        # The softmax ignores their mean, so it can drift.
        a = logits - logits.mean(-1, keepdim=True)
        return self.act_classifier.inverse(a, z)  # Eq. 6

    @torch.no_grad()
    def expressions(self, replies: Sequence[str]) -> Tensor:
        """e [B, Z] of each reply (Eq. 3)."""
        ids = reply_ids(replies, self.vocabulary, self.config).to(self.device)
        return self.cnn(self.embed(ids), ids != PAD_ID)
