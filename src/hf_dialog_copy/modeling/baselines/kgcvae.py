"""The knowledge-guided conditional VAE (Zhao et al., 2017). It predicts the act from z."""

import torch
from torch import Tensor, nn

from ...configuration.hrg import KgCVAEConfig
from ...inputs.batching import IGNORE_INDEX
from ...text.tokenizer import PAD_ID
from ..hrg.act_model import LatentActModel, Terms, act_loss, or_likeliest
from ..hrg.encoder import EncodedContext
from ..hrg.expression import GaussianNetwork
from ..layers.ragged import run_ragged, take
from .act_embedding import ActEmbedding


class KgCVAEModel(LatentActModel):
    config_class = KgCVAEConfig

    def __init__(self, config: KgCVAEConfig) -> None:
        super().__init__(config)
        size, latent, acts = config.hidden_size, config.latent_size, len(config.acts)
        self.act_embedding = ActEmbedding(acts + 1, latent)  # the last is for an unknown act
        self.recognition = GaussianNetwork(2 * size + latent, latent)
        self.joint = nn.Sequential(nn.Linear(size + latent, size), nn.Tanh())
        self.act_predictor = nn.Linear(size, acts)
        self.add_bag_of_words()
        self.to_vector = nn.Linear(2 * latent, latent)
        self.post_init()

    def condition(
        self, context: EncodedContext, acts: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        z = self.prior(context.latest).at(noise)
        acts = or_likeliest(acts, self.act_predictor(self._joint(context, z)))
        return self._vector(z, acts), acts

    def condition_on_reply(
        self, ids: Tensor, words: Tensor, labels: Tensor, context: EncodedContext, acts: Tensor
    ) -> tuple[Tensor, Terms]:
        present = ids != PAD_ID
        lengths = present.sum(1)
        states = run_ragged(self.encoder.utterance_gru, words[present], lengths)
        reply = take(states, lengths.cumsum(0) - 1)
        act = self.act_embedding(acts.where(acts != IGNORE_INDEX, len(self.config.acts)))
        posterior = self.recognition(torch.cat([context.latest, reply, act], -1))
        z = posterior.at(torch.randn_like(posterior.mean))

        joint = self._joint(context, z)
        logits = self.act_predictor(joint)
        return self._vector(z, or_likeliest(acts, logits)), {
            "kl": posterior.divergence(self.prior(context.latest)).mean(),
            "act_prediction": act_loss(logits, acts),
            "bag_of_words": self.bag_of_words_loss(joint, labels),
        }

    def _joint(self, context: EncodedContext, z: Tensor) -> Tensor:
        return self.dropout(self.joint(torch.cat([context.latest, z], -1)))

    def _vector(self, z: Tensor, acts: Tensor) -> Tensor:
        return self.to_vector(torch.cat([z, self.act_embedding(acts)], -1))
