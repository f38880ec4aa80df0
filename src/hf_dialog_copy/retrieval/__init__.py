from .bank import CaseBank, Entry, fingerprint, stored_id
from .registry import RETRIEVERS, indexer, retriever_named
from .reranker import Reranker

__all__ = [
    "RETRIEVERS",
    "CaseBank",
    "Entry",
    "Reranker",
    "fingerprint",
    "indexer",
    "retriever_named",
    "stored_id",
]
