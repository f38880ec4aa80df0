from collections.abc import Callable, Sequence
from functools import partial

from ..utils.errors import InputError
from .bm25 import BM25Retriever
from .clients import ElasticsearchRetriever, OpenSearchRetriever
from .dense import FaissRetriever
from .encoder import NO_ENCODER, USUAL_ENCODER
from .retriever import Context, Retriever

RETRIEVERS: dict[str, type[Retriever]] = {
    "bm25": BM25Retriever,
    "faiss": FaissRetriever,
    "elasticsearch": ElasticsearchRetriever,
    "opensearch": OpenSearchRetriever,
}


def retriever_named(name: str, encoder: str | None = None) -> type[Retriever]:
    if name not in RETRIEVERS:
        raise InputError(f"Unknown retriever {name!r}. Known: {', '.join(RETRIEVERS)}.")
    if encoder == NO_ENCODER and RETRIEVERS[name] is FaissRetriever:
        raise InputError("--retriever faiss needs an encoder: leave out --encoder none.")
    return RETRIEVERS[name]


def indexer(name: str, encoder: str | None = None) -> Callable[[Sequence[Context]], Retriever]:
    """The `index` argument of a `CaseBank`."""
    named = None if encoder == USUAL_ENCODER else encoder
    return partial(retriever_named(name, encoder).build, encoder=named)
