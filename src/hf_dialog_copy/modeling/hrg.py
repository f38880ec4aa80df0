"""Hierarchical Response Generation (Zhang and Zhang, 2019). docs/hrg.md maps its equations here."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ..batching import IGNORED, Passages, Row, contexts_of, encode_row
from ..configuration import HRGConfig
from ..generation import Chat, read_chat
from ..tokenization import PAD_ID
from .base import DialogModel, DialogOutput
from .expression import ActClassifier, GaussianNetwork, TextCNN, act_divergence, act_logits
from .expression_decoder import ExpressionDecoder, HRGState
from .generator import Generator
from .hred import EncodedContext, HREDEncoder


class HRGModel(DialogModel):
    """Drafts a reply that performs a given dialogue act, or the act that it expects."""

    config_class = HRGConfig
    config: HRGConfig

    def __init__(self, config: HRGConfig) -> None:
        super().__init__(config)
        size, latent, acts = config.hidden_size, config.latent_size, len(config.acts)
        self.encoder = HREDEncoder(config)
        self.cnn = TextCNN(config.embedding_size, config.num_filters, latent)
        self.act_classifier = ActClassifier(latent, acts)
        self.recognition = GaussianNetwork(latent, latent)
        self.prior = GaussianNetwork(size, latent)
        self.act_predictor = nn.Linear(size, acts)
        self.decoder = ExpressionDecoder(config)
        self.generator = Generator(
            size, config.embedding_size, config.vocab_size, config.common_vocab_size
        )
        self.post_init()

    def encode(self, context: Passages) -> EncodedContext:
        return self.encoder(context, self.embed(context.words))

    @torch.no_grad()
    def predict_acts(self, chats: Sequence[Chat]) -> list[str]:
        """The act that each chat's reply performs when none is asked for."""
        turns = (read_chat(chat, self.config) for chat in chats)
        context = self._read([encode_row(t, [], self.vocabulary, self.config) for t in turns])
        return [self.config.acts[act] for act in self.act_predictor(context.latest).argmax(-1)]

    def start(self, rows: Sequence[Row], acts: Tensor, dice: torch.Generator | None) -> HRGState:
        context = self._read(rows)
        acts = acts.where(acts != IGNORED, self.act_predictor(context.latest).argmax(-1))
        noise = torch.stack([self._noise(row, dice) for row in rows]).to(self.device)
        z = self.prior(context.latest).at(noise)
        return self._start_from(context, self._logits_of(acts), z)

    def _read(self, rows: Sequence[Row]) -> EncodedContext:
        return self.encode(contexts_of(rows).to(self.device))

    def _noise(self, row: Row, dice: torch.Generator | None) -> Tensor:
        """Unless replies are to vary, the conversation seeds z, and so has just one reply."""
        return torch.randn(self.config.latent_size, generator=dice or row.dice())

    def _logits_of(self, acts: Tensor) -> Tensor:
        return act_logits(acts, len(self.config.acts), self.config.act_epsilon)

    def _start_from(self, context: EncodedContext, logits: Tensor, z: Tensor) -> HRGState:
        a = logits - logits.mean(-1, keepdim=True)  # a softmax leaves their mean to drift
        return self.decoder.start(context, self.act_classifier.inverse(a, z))  # Eq. 6

    def annealed(self, step: int) -> dict[str, float]:
        return {"kl_weight": min(1.0, step / max(1, self.config.kl_annealing_steps))}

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
        """Eq. 12 and the act predictor's loss, summed over replies and divided by their words."""
        present, labelled = ids != PAD_ID, acts != IGNORED
        words = self.embed(ids)
        expression = self.cnn(words, present)  # Eq. 3
        logits = self.act_classifier(expression)  # Eq. 4
        posterior = self.recognition(expression)  # Eq. 13
        z = posterior.at(torch.randn_like(posterior.mean))
        state = self._start_from(context, logits.detach().float(), z)
        act_kl = act_divergence(logits, self._logits_of(acts.clamp(min=0)))  # Eq. 14

        word_count = (labels != IGNORED).sum().clamp(min=1)
        predicted = self.act_predictor(self.dropout(context.latest)).float()
        terms = {
            "reconstruction": -self._log_likelihood(words, present, labels, state) / word_count,
            "kl": posterior.divergence(self.prior(context.latest)).mean(),
            "act_kl": (act_kl * labelled).mean(),
            "act_prediction": cross_entropy(predicted, acts, reduction="none").mean(),
        }
        kl = terms["kl"].clamp(min=self.config.free_nats if self.training else 0)
        per_reply = kl_weight * kl + terms["act_kl"] + terms["act_prediction"]
        loss = terms["reconstruction"] + per_reply * len(ids) / word_count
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
