"""What all models share: word vectors, and the `forward` of a causal language model."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import GenerationConfig, TokenizersBackend
from transformers import initialization as init
from transformers.utils import ModelOutput

from ..configuration import DialogConfig
from ..generation import DecoderState, DialogGenerationMixin
from ..generation.mixin import refuse_unsupported
from ..generation.scoring import token_logits
from ..inputs.batching import Passages
from ..retrieval import CaseBank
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
    predict_acts: Any  # where `config.follows_acts`

    def __init__(self, config: DialogConfig) -> None:
        super().__init__(config)
        self.embedding = nn.Embedding(config.vocab_size + len(Shape), config.embedding_size)
        self._no_split_modules = [type(self).__name__]  # its layers share tensors and indices
        self.dropout = nn.Dropout(config.dropout)
        self.generation_config = GenerationConfig(
            do_sample=False,
            max_new_tokens=config.max_reply_words,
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

    def source_shares(self, ids: Tensor, state: Any) -> tuple[Tensor, list[list[int]]]:
        """Where each word of one reply came from. `ids` [1, 1 + words] begin with `start`'s.

        Returns the shares [words, 1 + sources] of generating and of copying from each source, and
        for each source the position at which the model attended most to each word.
        """
        return torch.ones(ids.shape[1] - 1, 1), []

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
