from .bank import CaseBank
from .registry import RETRIEVERS, indexer, retriever_named
from .reranker import Reranker

__all__ = [
    "RETRIEVERS",
    "CaseBank",
    "Reranker",
    "indexer",
    "retriever_named",
]
