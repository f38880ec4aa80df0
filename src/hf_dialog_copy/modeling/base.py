"""What all models share: the tokenizer and case bank that travel with their weights."""

import os
from dataclasses import dataclass
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import GenerationConfig, PreTrainedModel, TokenizersBackend
from transformers import initialization as init
from transformers.utils import ModelOutput

from ..configuration import DialogConfig
from ..generation import DecoderState, DialogGenerationMixin
from ..retrieval import CaseBank
from ..retrieval.storage import BANK_FOLDER, load_bank, save_bank
from ..words import Shape
from .cross_copy import Mixture
from .folder import (
    damage_named,
    has_other_readme,
    locate_bank,
    read_card,
    staged,
    write_remote_stub,
)
from .hub import upload

_HUB_OPTIONS = (
    "cache_dir",
    "force_download",
    "local_files_only",
    "proxies",
    "revision",
    "subfolder",
    "token",
)
_PUSH_OPTIONS = signature(upload).parameters.keys() - {"save"}


@dataclass
class DialogOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # log-probabilities over the extended vocabulary
    cache: DecoderState | None = None
    mixture: Mixture | None = None  # of generating and copying, where the model copies
    terms: dict[str, Tensor] | None = None  # the parts of the loss, where it has several


class DialogModel(PreTrainedModel, DialogGenerationMixin):
    """A reply model that `AutoModel`, `pipeline` and `Trainer` take for a causal language model."""

    config: DialogConfig
    config_class: type[DialogConfig]
    accepts_loss_kwargs = False

    def __init__(self, config: DialogConfig) -> None:
        super().__init__(config)
        self.embedding = nn.Embedding(config.vocab_size + len(Shape), config.embedding_size)
        self.card_files: dict[str, bytes] = {}
        self.dropout = nn.Dropout(config.dropout)
        self.generation_config = GenerationConfig(
            do_sample=False,
            max_new_tokens=config.max_reply_words,
            pad_token_id=config.pad_token_id,
            eos_token_id=config.eos_token_id,
        )

    def embed(self, ids: Tensor) -> Tensor:
        """A word outside the vocabulary is known by its shape alone."""
        known = self.config.vocab_size
        rows = ids.where(ids < known, known + (ids - known) % len(Shape))
        return self.dropout(self.embedding(rows) * self.config.embedding_size**0.5)

    def annealed(self, step: int) -> dict[str, float]:
        """The arguments of `forward` that change as training goes on."""
        return {}

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embedding

    def attach(self, tokenizer: TokenizersBackend, case_bank: CaseBank) -> Self:
        """Give a newly made model its tokenizer and cases. `from_pretrained` does this itself."""
        if len(tokenizer) != self.config.vocab_size:
            raise ValueError(
                f"the tokenizer has {len(tokenizer)} words, the model {self.config.vocab_size}"
            )
        self.tokenizer, self.vocabulary, self.case_bank = (
            tokenizer,
            tokenizer.get_vocab(),
            case_bank,
        )
        return self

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

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """Load the weights, tokenizer and case bank from a folder or the Hub.

        `retriever="bm25"`, or another back end, indexes the cases with that and not the saved one.
        """
        retriever = kwargs.pop("retriever", None)
        hub = {key: kwargs[key] for key in _HUB_OPTIONS if kwargs.get(key) is not None}
        wants_info = kwargs.pop("output_loading_info", False)
        with damage_named(name, "weights"):
            loaded: Any = super().from_pretrained(name, *args, output_loading_info=True, **kwargs)
            model, info = loaded
            if info["missing_keys"]:
                raise ValueError(f"they lack {', '.join(sorted(info['missing_keys'])[:3])}")
        with damage_named(name, "case bank"):
            bank = load_bank(locate_bank(name, hub), model.config, retriever)
        with damage_named(name, "tokenizer"):
            model.attach(TokenizersBackend.from_pretrained(name, **hub), bank)
        model.card_files = read_card(name, hub)
        return (model, info) if wants_info else model

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike[str],
        is_main_process: bool = True,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> None:
        """Save the whole model. If that fails, the folder stays as it was."""
        if not is_main_process:
            return
        if not hasattr(self, "tokenizer"):
            raise ValueError("A model is saved with its tokenizer and case bank: call `attach`.")
        target, saving = Path(save_directory), {k: kwargs[k] for k in kwargs.keys() - _PUSH_OPTIONS}
        card_files = {} if has_other_readme(target) else self.card_files
        with staged(target) as folder:
            super().save_pretrained(folder, **saving)
            write_remote_stub(folder, self)
            self.tokenizer.save_pretrained(folder)
            save_bank(self.case_bank, folder / BANK_FOLDER)
            for name, content in card_files.items():
                (folder / name).write_bytes(content)
        if push_to_hub:
            pushing = {key: kwargs[key] for key in kwargs.keys() & _PUSH_OPTIONS}
            self.push_to_hub(**{"repo_id": target.resolve().name} | pushing)

    def push_to_hub(  # type: ignore[override]
        self, repo_id: str, *, max_shard_size: int | str = "50GB", **options: Any
    ) -> Any:
        """Upload the whole model, with the stock method's `options` and a `subfolder`.

        The case bank holds transcript text. So without `private=False` a new repository is private,
        and a public one is refused.
        """
        save = partial(self.save_pretrained, max_shard_size=max_shard_size)
        return upload(save, repo_id, **options)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: a saved folder holds a stub that imports this package, not a copy of it."""
