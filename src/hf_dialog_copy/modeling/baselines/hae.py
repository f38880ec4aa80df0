"""HAE: HRED whose decoder reads an embedding of the act with every word."""

from torch import Tensor, nn

from ...configuration.hrg import HAEConfig
from ..hrg.act_model import ActModel, Terms, act_loss, or_likeliest
from ..hrg.encoder import EncodedContext
from .act_embedding import ActEmbedding
from .act_pretraining import pretrain_acts


class HAEModel(ActModel):
    config_class = HAEConfig
    config: HAEConfig

    def __init__(self, config: HAEConfig) -> None:
        super().__init__(config)
        self.act_embedding = ActEmbedding(len(config.acts), config.latent_size)
        self.act_predictor = nn.Linear(config.hidden_size, len(config.acts))
        self.post_init()

    def init_from_cases(self) -> None:
        pretrain_acts(self.act_embedding, self, self.config)

    def condition(
        self, context: EncodedContext, acts: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        acts = or_likeliest(acts, self.act_predictor(context.latest))
        return self.act_embedding(acts), acts

    def condition_on_reply(
        self, ids: Tensor, words: Tensor, labels: Tensor, context: EncodedContext, acts: Tensor
    ) -> tuple[Tensor, Terms]:
        logits = self.act_predictor(context.latest.detach())  # HAE has no auxiliary loss
        terms = {"act_prediction": act_loss(logits, acts)}
        return self.act_embedding(or_likeliest(acts, logits)), terms
