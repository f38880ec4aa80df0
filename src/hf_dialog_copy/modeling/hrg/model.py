"""Hierarchical Response Generation (Zhang and Zhang, 2019). docs/hrg.md maps its equations here."""

import torch
from torch import Tensor, nn

from ...configuration import HRGConfig
from ...inputs.batching import IGNORE_INDEX
from ...text.tokenizer import PAD_ID
from .act_model import LatentActModel, Terms, act_loss, or_likeliest
from .encoder import EncodedContext
from .expression import GaussianNetwork, act_divergence
from .steering import ActSteering


class HRGModel(LatentActModel, ActSteering):
    """Drafts a reply that performs a given dialogue act, or the act that it expects."""

    config_class = HRGConfig
    config: HRGConfig

    def __init__(self, config: HRGConfig) -> None:
        super().__init__(config, config.use_expression_attention)
        self.recognition = GaussianNetwork(config.latent_size, config.latent_size)
        self.add_steering(config.latent_size)
        if config.use_bag_of_words:
            self.joint = nn.Linear(config.hidden_size + config.latent_size, config.hidden_size)
            self.add_bag_of_words()
        self.post_init()

    def condition(
        self, context: EncodedContext, acts: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        acts = or_likeliest(acts, self.act_predictor(context.latest))
        return self.expression_of(self.logits_of(acts), self.prior(context.latest).at(noise)), acts

    def condition_on_reply(
        self, ids: Tensor, words: Tensor, labels: Tensor, context: EncodedContext, acts: Tensor
    ) -> tuple[Tensor, Terms]:
        """The terms of Eq. 12 besides the reconstruction, and the act predictor's."""
        expression = self.cnn(words, ids != PAD_ID)  # Eq. 3
        logits = self.act_classifier(expression)  # Eq. 4
        posterior = self.recognition(expression)  # Eq. 13
        z = posterior.at(torch.randn_like(posterior.mean))
        act_kl = act_divergence(logits, self.logits_of(acts.clamp(min=0)))  # Eq. 14
        rebuilt, terms = self.expression_of(logits.detach().float(), z, frozen=True), {}
        if self.config.use_bag_of_words:
            joint = self.joint(torch.cat([context.latest, rebuilt], -1)).tanh()
            terms["bag_of_words"] = self.bag_of_words_loss(self.dropout(joint), labels)
        return rebuilt, terms | {
            "kl": posterior.divergence(self.prior(context.latest)).mean(),
            "act_kl": (act_kl * (acts != IGNORE_INDEX)).mean(),
            "act_prediction": act_loss(self.act_predictor(self.dropout(context.latest)), acts),
        }
