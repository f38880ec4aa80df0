"""What all models share: word vectors, and the `forward` of a causal language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import GenerationConfig, TokenizersBackend
from transformers import initialization as init
from transformers.utils import ModelOutput

from ..configuration import DialogConfig
from ..dialogue import Example
from ..generation import DecoderState, DialogGenerationMixin
from ..generation.cases import states_of
from ..generation.mixin import refuse_unsupported
from ..generation.scoring import token_logits
from ..inputs import Chat
from ..inputs.batching import Passages
from ..retrieval import CaseBank
from ..store.arrays import Arrays
from ..text.shapes import Shape, shape_of
from .layers.generator import Generator
from .saving.pretrained import PreTrainedModelWithBank


@dataclass
class DialogOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # log-probabilities
    cache: DecoderState | None = None
    terms: dict[str, Tensor] | None = None  # the parts of the loss, where it has several


class DialogModel(PreTrainedModelWithBank, DialogGenerationMixin):
    """A reply model that `AutoModel`, `pipeline` and `Trainer` take for a causal language model.

    A subclass provides `initial_state`, `step` and `training_loss`.
    """

    accepts_loss_kwargs = False
    training_loss: Any  # (ids, labels, context, and whatever else its collator gives)
    predict_acts: Any  # where there are `config.acts`

    def __init__(self, config: DialogConfig) -> None:
        super().__init__(config)
        self.embedding = nn.Embedding(config.vocab_size + len(Shape), config.embedding_size)
        self._no_split_modules = [type(self).__name__]  # its layers share tensors and indices
        self.weights_version = 0
        self.dropout = nn.Dropout(config.dropout)
        self.generation_config = GenerationConfig(
            do_sample=False,
            max_new_tokens=config.max_new_words,
            pad_token_id=config.pad_token_id,
            eos_token_id=config.eos_token_id,
        )

    def forward(
        self,
        input_ids: Any = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        cache: DecoderState | None = None,
        context: Passages | None = None,
        return_dict: bool = True,
        **kwargs: Any,
    ) -> Any:
        """Score each next id, and give the loss if there are `labels`.

        The model scores only replies. At other positions, its logits are uniform.

        Args:
            input_ids: [B, L] from the tokenizer or its chat template.
            labels: [B, L] as for any causal language model: they are shifted here, and -100 is
                left out.
            cache: From `generate`, whose `input_ids` are then the latest words.
            context: From this package's collators, whose other fields go to `training_loss`.

        Example:
            >>> from transformers import AutoModel
            >>> model = AutoModel.from_pretrained("my-model")
            >>> inputs = model.tokenizer("Where is my lamp?", return_tensors="pt")
            >>> output = model(**inputs, labels=inputs.input_ids)
            >>> output.logits.shape[:2] == inputs.input_ids.shape, bool(output.loss > 0)
            (True, True)
        """
        if cache is not None:
            logits, cache = self.step(input_ids, cache)
            return DialogOutput(logits=logits, cache=cache)
        if context is not None:
            return self.training_loss(input_ids, labels, context, **kwargs)
        refuse_unsupported(kwargs)
        kept = input_ids != self.config.pad_token_id if attention_mask is None else attention_mask
        logits, loss = token_logits(self, input_ids, kept.bool()), None
        if labels is not None:
            loss = cross_entropy(logits[:, :-1].mT, labels[:, 1:].to(logits.device))
        output = DialogOutput(loss=loss, logits=logits)
        return output if return_dict is not False else output.to_tuple()

    def reply(self, chats: Sequence[Chat], **options: Any) -> list[str]:
        """The first suggestion for each chat: an approved answer, a past reply or a draft.

        Args:
            chats: Lists of messages, each with a `role` and a `content`.
            options: Any that `generate` takes. With one besides `dialog_act` and `facts`, the
                reply is decoded just as it says.

        Example:
            >>> from transformers import AutoModel
            >>> model = AutoModel.from_pretrained("my-model")
            >>> [text] = model.reply([[{"role": "user", "content": "Where is order QX-48213?"}]])
            >>> "QX-48213" in text
            True
        """
        has_choice = self.config.num_cases or self.current_bank().approved
        is_plain = not self.generation_config.do_sample and all(
            value is None for name, value in options.items() if name not in ("dialog_act", "facts")
        )
        if not (has_choice and is_plain):
            return self.decode_chats(chats, **options)
        # The one import that points up: choosing among replies is the assistant's work.
        from ..assistant.drafts import first_replies

        return first_replies(self, chats, options.get("dialog_act"), options.get("facts"))

    def train(self, mode: bool = True) -> Self:
        if mode or self.training:  # the weights are about to change, or have changed
            self.forget()
        return super().train(mode)

    def forget(self) -> None:
        """Drop what was worked out with the weights as they were."""
        self.weights_version += 1

    def states_of(self, cases: Sequence[Example]) -> Arrays:
        return states_of(self, cases)

    def embed(self, ids: Tensor) -> Tensor:
        """A word outside the vocabulary is known by its shape alone."""
        known = self.config.vocab_size
        rows = ids.where(ids < known, known + (ids - known) % len(Shape))
        return self.dropout(self.embedding(rows) * self.config.embedding_size**0.5)

    def annealed(self, step: int) -> dict[str, float]:
        """The arguments of `forward` that change as training goes on."""
        return {}

    def init_from_cases(self) -> None:
        """Learn any starting weights from the case bank, before training."""

    @torch.no_grad()
    def with_vocabulary(self, tokenizer: TokenizersBackend, bank: CaseBank) -> Self:
        """A copy with more words. Each starts with the vector that it had as an unknown word."""
        model = type(self)(bank.config).attach(tokenizer, bank)
        weights, known = self.state_dict(), self.config.vocab_size
        new = tokenizer.convert_ids_to_tokens(list(range(known, len(tokenizer))))
        table = weights["embedding.weight"]
        rows = table[[known + shape_of(word) for word in new]]
        weights["embedding.weight"] = torch.cat([table[:known], rows, table[known:]])
        for name, layer in self.named_modules():
            if isinstance(layer, Generator):
                weights[f"{name}.bias"] = torch.cat([layer.bias, layer.bias.min().expand(len(new))])
        model.load_state_dict(weights)
        model.generation_config = self.generation_config
        return model

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embedding

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=0.5 * module.embedding_dim**-0.5)
        elif isinstance(module, nn.LayerNorm):
            super()._init_weights(module)
        else:
            for parameter in module.parameters(recurse=False):
                if parameter.dim() > 1:
                    bound = parameter[0].numel() ** -0.5
                    init.uniform_(parameter, -bound, bound)
                else:
                    init.zeros_(parameter)
