"""What all models that follow dialogue acts share: HRED, with a vector to condition on."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ...configuration.hrg import HREDConfig, LatentConfig
from ...inputs import Chat, EncodedPrompt, Prompt, read_chat
from ...inputs.batching import IGNORE_INDEX, Passages, acts_of, contexts_of
from ...text.tokenizer import PAD_ID
from ..base import DialogModel, DialogOutput
from ..layers.generator import Generator
from .decoder import ExpressionDecoder, HRGState
from .encoder import EncodedContext, HREDEncoder
from .expression import GaussianNetwork

Terms = dict[str, Tensor]  # parts of the loss, in nats a reply


class ActModel(DialogModel):
    config: HREDConfig

    def __init__(self, config: HREDConfig, expression_attention: bool = False) -> None:
        super().__init__(config)
        self.encoder = HREDEncoder(config)
        self.decoder = ExpressionDecoder(config, expression_attention)
        self.generator = Generator(
            config.hidden_size, config.embedding_size, config.vocab_size, config.common_vocab_size
        )

    def condition(
        self, context: EncodedContext, acts: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        """In generation: the decoder's vector [B, Z], and `acts` with those not given filled in."""
        raise NotImplementedError

    def condition_on_reply(
        self, ids: Tensor, words: Tensor, labels: Tensor, context: EncodedContext, acts: Tensor
    ) -> tuple[Tensor, Terms]:
        """In training: the decoder's vector for the true reply, and the other terms of the loss."""
        raise NotImplementedError

    def weighted(self, terms: Terms, kl_weight: float) -> Tensor:
        return torch.stack(list(terms.values())).sum()

    def encode(self, context: Passages) -> EncodedContext:
        return self.encoder(context, self.embed(context.words))

    @torch.no_grad()
    def predict_acts(self, chats: Sequence[Chat]) -> list[str]:
        """The act, of `config.acts`, that each chat's reply performs when none is asked for."""
        prompts = self.encode_prompts([Prompt(read_chat(chat, self.config)) for chat in chats])
        return [self.config.acts[act] for act in self._conditioned(prompts, None)[2]]

    def initial_state(
        self, prompts: Sequence[EncodedPrompt], generator: torch.Generator | None
    ) -> HRGState:
        return self.decoder.start(*self._conditioned(prompts, generator)[:2])

    def _conditioned(
        self, prompts: Sequence[EncodedPrompt], generator: torch.Generator | None
    ) -> tuple[EncodedContext, Tensor, Tensor]:
        """Without a `generator` the conversation seeds z, so it always gets the same reply."""
        size, device = self.config.latent_size, self.device
        noise = torch.stack(
            [torch.randn(size, generator=generator or p.generator()) for p in prompts]
        )
        context = self.encode(contexts_of(prompts).to(device))
        return context, *self.condition(context, acts_of(prompts).to(device), noise.to(device))

    def step(self, ids: Tensor, state: HRGState) -> tuple[Tensor, HRGState]:
        features, state = self.decoder(self.embed(ids).unbind(1), state)
        log_probs = self.generator.log_probs(self.dropout(features), self.embedding.weight)
        return log_probs.unflatten(0, ids.T.shape).transpose(0, 1), state

    def training_loss(
        self, ids: Tensor, labels: Tensor, context: Passages, acts: Tensor, kl_weight: float = 1.0
    ) -> DialogOutput:
        """All terms, summed over replies and divided by their words.

        Args:
            acts: [B] each reply's index in `config.acts`, or -100 where it has no label.
            kl_weight: The weight of z's KL term.
        """
        encoded = self.encode(context)
        words, word_count = self.embed(ids), (labels != IGNORE_INDEX).sum().clamp(min=1)
        vector, terms = self.condition_on_reply(ids, words, labels, encoded, acts)
        state = self.decoder.start(encoded, vector)
        reconstruction = -self._log_likelihood(words, ids != PAD_ID, labels, state) / word_count
        loss = reconstruction + self.weighted(terms, kl_weight) * len(ids) / word_count
        terms = {"reconstruction": reconstruction, **terms}
        return DialogOutput(loss=loss, terms={name: term.detach() for name, term in terms.items()})

    def _log_likelihood(
        self, words: Tensor, present: Tensor, labels: Tensor, state: HRGState
    ) -> Tensor:
        """Decodes the longest replies first, so that no step is spent on padding."""
        order = present.sum(1).argsort(descending=True, stable=True)
        steps, rows = present[order].T.nonzero().T
        columns = words[order[rows], steps].split(present.sum(0).tolist())
        features, _ = self.decoder(columns, state.select(order))
        targets = labels[order[rows], steps]
        wanted = targets != IGNORE_INDEX
        features = self.dropout(features[wanted])
        return self.generator.log_prob(features, self.embedding.weight, targets[wanted]).sum()


class LatentActModel(ActModel):
    """One with a latent variable z, whose KL term is named `kl`."""

    config: LatentConfig

    def __init__(self, config: LatentConfig, expression_attention: bool = False) -> None:
        super().__init__(config, expression_attention)
        self.prior = GaussianNetwork(config.hidden_size, config.latent_size)

    def add_bag_of_words(self) -> None:
        config = self.config
        self.bag_of_words = Generator(
            config.hidden_size, config.embedding_size, config.vocab_size, config.common_vocab_size
        )

    def bag_of_words_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """Predicting the reply's words all at once, which only z can help with, keeps z in use."""
        bag = self.bag_of_words.log_probs(features, self.embedding.weight)
        return -bag.gather(1, labels.clamp(min=0)).where(labels != IGNORE_INDEX, 0).sum(1).mean()

    def annealed(self, step: int) -> dict[str, float]:
        return {"kl_weight": min(1.0, step / max(1, self.config.kl_annealing_steps))}

    def weighted(self, terms: Terms, kl_weight: float) -> Tensor:
        kl = terms["kl"].clamp(min=self.config.free_nats if self.training else 0)
        return super().weighted(terms | {"kl": kl_weight * kl}, kl_weight)


def or_likeliest(acts: Tensor, logits: Tensor) -> Tensor:
    return acts.where(acts != IGNORE_INDEX, logits.argmax(-1))


def act_loss(logits: Tensor, acts: Tensor) -> Tensor:
    """A mean over all replies, to which those without an act add nothing."""
    return cross_entropy(logits.float(), acts, reduction="none").mean()
