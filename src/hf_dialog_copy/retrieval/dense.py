"""Dense search: a sentence-transformers encoder, which is saved with the model, and FAISS."""

from collections.abc import Callable, Mapping, Sequence
from math import isqrt
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np
import torch

from ..store.arrays import Arrays
from ..utils.extras import require
from .encoder import SentenceEncoder, usual_encoder
from .retriever import Context, Excluded, Retriever
from .texts import text_of

_MAX_EXACT = 50_000
_PROBES = 32
_GPU_MAX_RESULTS = 2048  # FAISS's limit
_ENCODER = "encoder"


def _faiss() -> Any:
    return require("faiss", "faiss-cpu")


class FaissRetriever(Retriever):
    name = "faiss"

    def __init__(self, encoder: SentenceEncoder, index: Any) -> None:
        self.encoder, self.index = encoder, index
        self._on_gpu: Any = None
        self._lock = Lock()  # a GPU index cannot be shared by threads
        self.to(encoder.model.device)

    def to(self, device: torch.device) -> None:
        faiss = _faiss()
        with self._lock:
            self.encoder.to(device)
            self._on_gpu = None
            if device.type == "cuda" and faiss.get_num_gpus():
                self._on_gpu = faiss.index_cpu_to_gpus_list(self.index, gpus=[device.index])

    @classmethod
    def build(cls, contexts: Sequence[Context], encoder: str | None = None) -> Self:
        _faiss()  # if it is missing, say so before the long work
        model = SentenceEncoder.named(encoder or usual_encoder(contexts))
        return cls(model, index_of(_embed_all(model, contexts)))

    @property
    def arrays(self) -> Arrays:
        return {"faiss": self.index.reconstruct_n(0, self.index.ntotal)}

    def arrays_of(self, contexts: Sequence[Context]) -> Arrays:
        return {"faiss": _embed_all(self.encoder, contexts)}

    def with_cases(self, arrays: Arrays, contexts: Callable[[], Sequence[Context]]) -> Self:
        return type(self)(self.encoder, index_of(arrays["faiss"]))

    def search(
        self, contexts: Sequence[Context], count: int, excluded: Sequence[Excluded]
    ) -> list[list[int]]:
        texts = list(map(text_of, contexts))
        unwanted = [{case for cases in ranges for case in cases} for ranges in excluded]
        depth = min(self.index.ntotal, count + max(map(len, unwanted)))
        index = self._on_gpu if self._on_gpu and depth <= _GPU_MAX_RESULTS else self.index
        with self._lock:
            found = index.search(self.encoder(texts), depth)[1].tolist()
        # FAISS pads a short list with -1.
        return [
            [case for case in row if case >= 0 and case not in skipped and text.strip()][:count]
            for row, skipped, text in zip(found, unwanted, texts, strict=True)
        ]

    def save(self, folder: Path) -> None:
        self.encoder.save(folder / _ENCODER)

    @classmethod
    def load(cls, folder: Path, manifest: Mapping[str, Any]) -> Self:
        encoder = SentenceEncoder.load(folder / _ENCODER)
        return cls(encoder, index_of(_embed_all(encoder, [])))


def index_of(vectors: np.ndarray) -> Any:
    """Exact for a small bank. For a large one, only the clusters nearest a query are searched."""
    faiss, (count, size) = _faiss(), vectors.shape
    if count <= _MAX_EXACT:
        index = faiss.IndexFlatIP(size)
    else:
        index = faiss.index_factory(size, f"IVF{isqrt(count)},SQfp16", faiss.METRIC_INNER_PRODUCT)
        index.nprobe, index.by_residual = _PROBES, False  # so that edits lose no precision
        index.train(vectors)
    index.add(vectors)
    return index


def _embed_all(encoder: SentenceEncoder, contexts: Sequence[Context]) -> np.ndarray:
    return encoder.encode_all(list(map(text_of, contexts)))
