"""What the models that follow dialogue acts share: HRED, with a vector that steers its decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..batching import IGNORED, Passages, Row, contexts_of, encode_row
from ..configuration.hrg import HREDConfig, LatentConfig
from ..generation import Chat, read_chat
from ..tokenization import PAD_ID
from .base import DialogModel, DialogOutput
from .expression import GaussianNetwork
from .expression_decoder import ExpressionDecoder, HRGState
from .generator import Generator
from .hred import EncodedContext, HREDEncoder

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

    def steer(self, context: EncodedContext, acts: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """In generation: the decoder's vector [B, Z], and `acts` with those not given filled in."""
        raise NotImplementedError

    def steer_to(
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
        """The act that each chat's reply performs when none is asked for."""
        turns = (read_chat(chat, self.config) for chat in chats)
        rows = [encode_row(t, [], self.vocabulary, self.config) for t in turns]
        unasked = torch.full((len(rows),), IGNORED, device=self.device)
        _, acts = self.steer(self._read(rows), unasked, self._noise(rows, None))
        return [self.config.acts[act] for act in acts]

    def start(self, rows: Sequence[Row], acts: Tensor, dice: torch.Generator | None) -> HRGState:
        context = self._read(rows)
        return self.decoder.start(context, self.steer(context, acts, self._noise(rows, dice))[0])

    def _read(self, rows: Sequence[Row]) -> EncodedContext:
        return self.encode(contexts_of(rows).to(self.device))

    def _noise(self, rows: Sequence[Row], dice: torch.Generator | None) -> Tensor:
        """Unless replies are to vary, the conversation seeds z, and so has just one reply."""
        size = self.config.latent_size
        noise = [torch.randn(size, generator=dice or row.dice()) for row in rows]
        return torch.stack(noise).to(self.device)

    def forward(
        self,
        input_ids: Tensor,
        context: Passages | None = None,
        acts: Tensor | None = None,
        labels: Tensor | None = None,
        kl_weight: float = 1.0,
        cache: HRGState | None = None,
        return_dict: bool = True,
    ) -> DialogOutput:
        """Score the words of replies.

        Args:
            input_ids: [B, S] the decoder's inputs.
            context: The conversations, one passage to a row.
            acts: [B] each reply's index in `config.acts`, or -100 where it has no label.
            labels: [B, S] the word after each input. With them only the loss is worked out.
            kl_weight: The weight of z's KL term in the loss.
            cache: From `start` or an earlier call. Without labels it is all that is needed.
        """
        if labels is not None and context is not None and acts is not None:
            return self.loss(input_ids, self.encode(context), acts, labels, kl_weight)
        if cache is None:
            raise ValueError("Pass `context`, `acts` and `labels`, or call `generate`.")
        features, cache = self.decoder(self.embed(input_ids).unbind(1), cache)
        logits = self.generator.log_probs(self.dropout(features), self.embedding.weight)
        logits = logits.unflatten(0, input_ids.T.shape).transpose(0, 1)
        return DialogOutput(logits=logits, cache=cache)

    def loss(
        self, ids: Tensor, context: EncodedContext, acts: Tensor, labels: Tensor, kl_weight: float
    ) -> DialogOutput:
        """All terms, summed over replies and divided by their words."""
        words, word_count = self.embed(ids), (labels != IGNORED).sum().clamp(min=1)
        vector, terms = self.steer_to(ids, words, labels, context, acts)
        state = self.decoder.start(context, vector)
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
        wanted = targets != IGNORED
        features = self.dropout(features[wanted])
        return self.generator.log_prob(features, self.embedding.weight, targets[wanted]).sum()


class LatentActModel(ActModel):
    """One with a latent variable z, whose KL term is named `kl`."""

    config: LatentConfig

    def __init__(self, config: LatentConfig, expression_attention: bool = False) -> None:
        super().__init__(config, expression_attention)
        self.prior = GaussianNetwork(config.hidden_size, config.latent_size)

    def annealed(self, step: int) -> dict[str, float]:
        return {"kl_weight": min(1.0, step / max(1, self.config.kl_annealing_steps))}

    def weighted(self, terms: Terms, kl_weight: float) -> Tensor:
        kl = terms["kl"].clamp(min=self.config.free_nats if self.training else 0)
        return super().weighted(terms | {"kl": kl_weight * kl}, kl_weight)


def or_likeliest(acts: Tensor, logits: Tensor) -> Tensor:
    return acts.where(acts != IGNORED, logits.argmax(-1))


def act_loss(logits: Tensor, acts: Tensor) -> Tensor:
    """A mean over all replies, to which those without an act add nothing."""
    return cross_entropy(logits.float(), acts, reduction="none").mean()
