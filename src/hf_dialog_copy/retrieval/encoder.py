"""A pretrained sentence encoder, which is saved with the case bank."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np
import torch

from ..utils.devices import NO_HUB_KERNELS, default_device
from ..utils.errors import failure_named
from ..utils.lru import LRUCache
from ..utils.precision import is_bfloat16_fast
from ..utils.progress import progress_bar
from .retriever import Context
from .texts import looks_english

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
USUAL_ENCODER, NO_ENCODER = "auto", "none"  # in place of a name

_CHUNK, _BATCH_SIZE, _FEW_TEXTS, _TEXTS_KEPT = 1024, 32, 256, 4096
_ENCODING = Lock()  # a fast tokenizer cannot be shared by threads


def usual_encoder(contexts: Sequence[Context]) -> str:
    return ENGLISH_ENCODER if looks_english(contexts) else MULTILINGUAL_ENCODER


class SentenceEncoder:
    def __init__(self, model: Any) -> None:
        self.model = model
        self._recent: LRUCache[str, np.ndarray] = LRUCache(_TEXTS_KEPT)

    @classmethod
    def named(cls, name: str) -> Self:
        """Any sentence-transformers model, rounded to the half precision that it is saved in."""
        return cls(_load(name, device=str(default_device())).half().float())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(_load(str(folder), device="cpu", local_files_only=True))

    def save(self, folder: Path) -> None:
        with _ENCODING:
            copy = deepcopy(self.model)
        if all(weight.equal(weight.half().float()) for weight in copy.parameters()):
            copy.half()  # it loses nothing
        copy.save(str(folder), create_model_card=False)

    def to(self, device: torch.device) -> None:
        with _ENCODING:
            self.model.to(device)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, size] unit vectors. A live conversation's turns are encoded only once."""
        return np.stack(self._recent.get_all(texts, lambda new: list(self._encode(new))))

    def encode_all(self, texts: Sequence[str]) -> np.ndarray:
        """The same for a whole bank's texts, which is worth bfloat16 and a progress bar."""
        if 0 < len(texts) <= _FEW_TEXTS:  # a conversation comes again with each sent reply
            return self(texts)
        distinct = sorted(set(texts) | {""}, key=lambda text: (len(text), text))
        kind, is_large = self.model.device.type, len(distinct) > _CHUNK
        chunks = []
        with (
            progress_bar(None, "Encoding cases", len(distinct), wanted=is_large) as bar,
            torch.autocast(kind, torch.bfloat16, enabled=is_large and is_bfloat16_fast(kind)),
        ):
            for start in range(0, len(distinct), _CHUNK):
                chunks.append(self._encode(distinct[start : start + _CHUNK]))
                bar.update(len(chunks[-1]))
        rows = {text: row for row, text in enumerate(distinct)}
        return np.concatenate(chunks)[[rows[text] for text in texts]]

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        with _ENCODING:
            return self.model.encode(
                list(texts),
                batch_size=_BATCH_SIZE,
                normalize_embeddings=True,
                show_progress_bar=False,
            ).astype(np.float32)


def _load(name: str, **options: Any) -> Any:
    from sentence_transformers import SentenceTransformer  # it takes seconds to import

    with failure_named(f"load the encoder {name}"):
        return SentenceTransformer(
            name, model_kwargs={"dtype": torch.float32, **NO_HUB_KERNELS}, **options
        )
