"""The CCN paper's reranker (section 2.2.1): a cross-encoder with a sigmoid on its first token."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any, Self

import torch
import transformers

from ..dialogue import Example
from ..utils.devices import NO_HUB_KERNELS
from .retriever import CONTEXT_TURNS, Context
from .texts import text_of

MAX_TOKENS = 128
_REPLY_CHARACTERS = 400

Pair = tuple[Context, Example]


def pair_texts(pair: Pair) -> tuple[str, str]:
    """A case's reply comes before its context, since the encoder cuts off the end."""
    context, case = pair
    reply = case.reply.content[:_REPLY_CHARACTERS]
    return text_of(context), f"{reply}\n{text_of(case.context(CONTEXT_TURNS))}"


class Reranker:
    CANDIDATES = 50

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._lock = Lock()  # a fast tokenizer cannot be shared by threads

    @classmethod
    def load(cls, folder: Path) -> Self:
        options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder, num_labels=1, dtype=torch.float32, **options, **NO_HUB_KERNELS
        )
        return cls(model, transformers.AutoTokenizer.from_pretrained(folder, **options))

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    @torch.no_grad()
    def rank(self, context: Context, candidates: Sequence[Example]) -> list[Example]:
        if not candidates:
            return []
        with self._lock:
            inputs = self.tokenizer(
                [pair_texts((context, case)) for case in candidates],
                padding=True,
                truncation=True,
                max_length=MAX_TOKENS,
                split_special_tokens=True,  # a typed `</s>` is text
                return_tensors="pt",
            )
        output = self.model(**inputs.to(self.model.device))
        scores = output.logits[:, 0].float().sigmoid()
        return [candidates[place] for place in scores.argsort(descending=True, stable=True)]
