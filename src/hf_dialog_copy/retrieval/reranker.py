"""The CCN paper's reranker (section 2.2.1): a cross-encoder with a sigmoid on its first token."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any, Self

import torch
import transformers
from torch import Tensor

from ..dialogue import Example
from ..errors import failure_named
from .retriever import CONTEXT_TURNS, Context
from .texts import text_of

_MAX_TOKENS = 128
_REPLY_CHARACTERS = 400

Pair = tuple[Context, Example]


class Reranker:
    CANDIDATES = 50

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._lock = Lock()  # a fast tokenizer cannot be shared by threads

    @classmethod
    def load(cls, name: str | Path, **options: Any) -> Self:
        """A saved reranker, or any encoder with a new head to train, on the CPU."""
        options["trust_remote_code"] = False
        with failure_named(f"load the encoder {name}"):
            model = transformers.AutoModelForSequenceClassification.from_pretrained(
                name, num_labels=1, ignore_mismatched_sizes=True, dtype=torch.float32, **options
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        return cls(model, tokenizer)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def inputs(self, pairs: Sequence[Pair]) -> dict[str, Tensor]:
        cases = [
            f"{case.reply.content[:_REPLY_CHARACTERS]}\n{text_of(case.context(CONTEXT_TURNS))}"
            for _, case in pairs
        ]
        with self._lock:
            return self.tokenizer(
                [text_of(context) for context, _ in pairs],
                cases,
                padding=True,
                truncation=True,
                max_length=_MAX_TOKENS,
                split_special_tokens=True,  # a typed `</s>` is text
                return_tensors="pt",
            ).data

    @torch.no_grad()
    def rank(self, context: Context, candidates: Sequence[Example]) -> list[Example]:
        if not candidates:
            return []
        inputs = self.inputs([(context, case) for case in candidates])
        output = self.model(**{name: ids.to(self.model.device) for name, ids in inputs.items()})
        scores = output.logits[:, 0].float().sigmoid()
        return [candidates[place] for place in scores.argsort(descending=True, stable=True)]
