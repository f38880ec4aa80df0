"""Search on an Elasticsearch or OpenSearch server. Both take the same request bodies.

A model folder says nothing of the server. The index is named after the cases that it holds, and is
filled from the folder whenever it is missing.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from ..progress import progress_bar
from .retriever import Context, Excluded, Retriever
from .terms import FIELD_WEIGHTS, fields_of, query_of

_PREFIX = "dialog-copy-v1-"  # raise the version when the terms or the mapping change
_CASES_PER_REQUEST, _SEARCHES_PER_REQUEST = 2000, 64
_ALREADY_THERE = 409  # another process is filling the same index
_INDEX = {
    "settings": {"number_of_shards": 1},
    "mappings": {
        "_source": {"enabled": False},
        "properties": {f: {"type": "text", "analyzer": "whitespace"} for f in FIELD_WEIGHTS},
    },
}


class ServerRetriever(Retriever):
    def __init__(self, contexts: Sequence[Context]) -> None:
        self.client = self.connect()
        digest = sha256()
        for context in contexts:
            digest.update(("\0".join(turn.content for turn in context) + "\0\0").encode())
        self.index = _PREFIX + digest.hexdigest()[:32]
        with self._failure_named("indexing"):
            self._fill(contexts)

    @classmethod
    @abstractmethod
    def connect(cls) -> Any:
        """The client for the server that the environment names."""

    @classmethod
    def build(cls, contexts: Sequence[Context], encoder: str | None = None) -> Self:
        return cls(contexts)

    @classmethod
    def load(cls, folder: Path, contexts: Sequence[Context]) -> Self:
        return cls(contexts)

    def save(self, folder: Path) -> None:
        """There is nothing to save."""

    def search(
        self, contexts: Sequence[Context], count: int, excluded: Sequence[Excluded]
    ) -> list[list[int]]:
        searches = [_search(c, count, e) for c, e in zip(contexts, excluded, strict=True)]
        found = []
        with self._failure_named("a search"):
            for start in range(0, len(searches), _SEARCHES_PER_REQUEST):
                batch = searches[start : start + _SEARCHES_PER_REQUEST]
                body = [line for search in batch for line in ({}, search)]
                found += list(
                    map(_hits, self.client.msearch(index=self.index, body=body)["responses"])
                )
        return found

    def give_way_to(self, successor: Retriever) -> None:
        if getattr(successor, "index", None) != self.index:
            with self._failure_named("deleting the old index"):
                self.client.indices.delete(index=self.index, ignore_unavailable=True)

    def _fill(self, contexts: Sequence[Context]) -> None:
        if not self.client.indices.exists(index=self.index):
            try:
                self.client.indices.create(index=self.index, body=_INDEX)
            except Exception:
                if not self.client.indices.exists(index=self.index):  # or another process was first
                    raise
        if self._count() == len(contexts):
            return
        with progress_bar(None, "Indexing cases", len(contexts)) as bar:
            for start in range(0, len(contexts), _CASES_PER_REQUEST):
                batch = contexts[start : start + _CASES_PER_REQUEST]
                body = [line for item in enumerate(batch, start) for line in _creation(*item)]
                for item in self.client.bulk(index=self.index, body=body)["items"]:
                    if "error" in item["create"] and item["create"]["status"] != _ALREADY_THERE:
                        raise RuntimeError(f"a case was rejected: {item['create']['error']}")
                bar.update(len(batch))
        self.client.indices.refresh(index=self.index)
        if self._count() != len(contexts):
            raise RuntimeError(f"{self.index} holds {self._count()} of {len(contexts)} cases")

    def _count(self) -> int:
        return self.client.count(index=self.index)["count"]

    @contextmanager
    def _failure_named(self, task: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the clients' errors share no base
            raise ConnectionError(
                f"The {self.name} server failed in {task} ({error}). Check that it is up, or "
                "change back end with `dialog-copy cases index DIR --retriever bm25`."
            ) from error


def _creation(number: int, context: Context) -> tuple[dict[str, Any], dict[str, Any]]:
    fields = {field: " ".join(terms) for field, terms in fields_of(context).items()}
    return {"create": {"_id": str(number)}}, fields


def _search(context: Context, count: int, excluded: Excluded) -> dict[str, Any]:
    """`match` has no syntax: whatever a user typed is only ever a term."""
    matches = [
        {"match": {field: {"query": " ".join(terms), "boost": FIELD_WEIGHTS[field]}}}
        for field, terms in query_of(context).items()
    ]
    own = {"ids": {"values": [str(case) for cases in excluded for case in cases]}}
    query = {"bool": {"should": matches, "minimum_should_match": 1, "must_not": own}}
    return {"query": query, "size": count, "track_total_hits": False}


def _hits(response: dict[str, Any]) -> list[int]:
    """A server answers 200 to a batch even if a search in it failed, or ran on only some shards."""
    if "error" in response:
        raise RuntimeError(response["error"].get("reason") or response["error"])
    if response["timed_out"] or response["_shards"]["failed"]:
        raise RuntimeError("it gave partial results")
    return [int(hit["_id"]) for hit in response["hits"]["hits"]]
