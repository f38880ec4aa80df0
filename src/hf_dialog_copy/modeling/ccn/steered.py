"""CCN's decoder under a dialogue act, by HRG's mechanism. Equations are HRG's."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from ...configuration import CCNConfig
from ...inputs import Chat, Prompt, read_chat
from ...inputs.batching import IGNORE_INDEX, Passages
from ...text.tokenizer import PAD_ID
from ...utils.errors import InputError
from ..base import DialogOutput
from ..hrg.act_model import act_loss
from ..hrg.steering import ActSteering, latent_size_for
from ..seq2seq import Seq2SeqModel, Seq2SeqState

_TOLD_SHARE = 0.5  # of the training replies whose act the decoder is told


class SteeredModel(Seq2SeqModel, ActSteering):
    """With no act given, a holds the odds of every act, so that a wrong guess costs nothing.

    The conversation decides z. The cases, and not draws of z, give this model its variety.
    """

    config: CCNConfig

    def __init__(self, config: CCNConfig) -> None:
        super().__init__(config)
        if config.acts:
            size = latent_size_for(config.acts)
            self.add_steering(size)
            self.to_z = nn.Linear(config.hidden_size, size)
            self.to_input = nn.Linear(size, config.embedding_size)

    def steered(self, state: Seq2SeqState, last_turn: Tensor, acts: Tensor | None) -> Seq2SeqState:
        if acts is None:
            return state
        expected = self.act_predictor(self.dropout(last_turn)).float().log_softmax(-1)
        guessed = (expected.detach().exp() + self.config.act_epsilon).log()
        logits = self.logits_of(acts.clamp(min=0)).where(acts[:, None] != IGNORE_INDEX, guessed)
        expression = self.expression_of(logits, self.to_z(last_turn).tanh())
        return replace(state, expected_acts=expected, expression=self.to_input(expression)[:, None])

    def training_loss(
        self,
        ids: Tensor,
        labels: Tensor,
        context: Passages,
        cases: Passages | None = None,
        copy_only: Tensor | None = None,
        acts: Tensor | None = None,
    ) -> DialogOutput:
        """In validation no act is told, and the loss is the words' alone."""
        if acts is None:
            return super().training_loss(ids, labels, context, cases, copy_only)
        is_told = torch.rand(len(acts), device=acts.device) < _TOLD_SHARE * self.training
        state = self.encode(context, cases, acts.where(is_told, IGNORE_INDEX))
        loss = self.word_loss(ids, labels, state, copy_only)
        seen = self.act_classifier(self.cnn(self.embed(ids).detach(), ids != PAD_ID))  # Eq. 3, 4
        assert state.expected_acts is not None
        terms = {
            "act_prediction": act_loss(state.expected_acts, acts),
            "act_classifier": act_loss(seen, acts),
        }
        if self.training:
            loss = loss + sum(terms.values()) * len(ids) / (labels != IGNORE_INDEX).sum().clamp(
                min=1
            )
        return DialogOutput(loss=loss, terms={name: term.detach() for name, term in terms.items()})

    @torch.no_grad()
    def predict_acts(self, chats: Sequence[Chat]) -> list[str]:
        """The likeliest act, of `config.acts`, of each chat's reply."""
        prompts = self.encode_prompts([Prompt(read_chat(c, self.config)) for c in chats], cases=[])
        expected = Seq2SeqModel.initial_state(self, prompts, None).expected_acts
        if expected is None:
            raise InputError("This model knows no dialogue acts.")
        return [self.config.acts[act] for act in expected.argmax(-1).tolist()]
