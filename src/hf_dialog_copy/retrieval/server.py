"""Search on an Elasticsearch or OpenSearch server. Both take the same request bodies.

A model folder says nothing of the server. An index is named after its family, which a bank keeps
through edits, and after the cases that it holds. It is filled on loading if it is missing.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import tenacity

from ..store.arrays import Arrays
from ..utils.errors import InputError
from ..utils.progress import progress_bar
from .bm25 import BM25Retriever
from .retriever import Context, Excluded, Retriever
from .terms import FIELD_WEIGHTS, fields_of, query_of

_PREFIX = "dialog-copy-v1-"  # raise the version when the terms or the mapping change
_FAMILY = re.compile(_PREFIX + "[0-9a-f]{32}")
_CASES_PER_REQUEST, _SEARCHES_PER_REQUEST = 2000, 64
_MISSING = 404
_ALREADY_THERE = 409  # another process is filling the same index
_BUSY = (429, 502, 503, 504)  # 503 also comes from a new index until its shard has started
_INDEX = {
    "mappings": {
        "_source": {"enabled": False},
        "properties": {f: {"type": "text", "analyzer": "whitespace"} for f in FIELD_WEIGHTS},
    },
}


class _ItemError(Exception):
    """One item of a batch failed. The server answers 200 to the batch all the same."""

    def __init__(self, item: dict[str, Any]) -> None:
        error = item["error"]
        super().__init__((isinstance(error, dict) and error.get("reason")) or error)
        self.status_code = item.get("status")


def _status(error: BaseException) -> object:
    return getattr(error, "status_code", None)


_with_backoff = tenacity.retry(
    retry=tenacity.retry_if_exception(lambda error: _status(error) in _BUSY),
    wait=tenacity.wait_exponential(0.1) + tenacity.wait_random(0, 0.1),
    stop=tenacity.stop_after_attempt(8),  # about 13 seconds
    reraise=True,
)


def _digest(contexts: Iterable[Context]) -> str:
    digest = sha256()
    for context in contexts:
        digest.update(("\0".join(turn.content for turn in context) + "\0\0").encode())
    return digest.hexdigest()[:32]


def family_of(index: str) -> str | None:
    """None unless it is one of ours: a downloaded folder must not name anybody else's index."""
    found = _FAMILY.match(index)
    return found[0] if found else None


class ServerRetriever(Retriever):
    def __init__(self, contexts: Sequence[Context], family: str | None = None) -> None:
        digest = _digest(contexts)
        self.index = f"{family or _PREFIX + digest}-{digest}"
        self.client, self._contexts, self._is_deleted = self.connect(), contexts, False
        if contexts:
            with self._failure_named("indexing"):
                self._fill()

    @classmethod
    @abstractmethod
    def connect(cls) -> Any:
        """The client for the server that the environment names."""

    @classmethod
    def build(cls, contexts: Sequence[Context], encoder: str | None = None) -> Self:
        return cls(contexts)

    @classmethod
    def load(cls, folder: Path, manifest: Mapping[str, Any]) -> Self:
        return cls([], family_of(manifest["index"]))

    def with_cases(self, arrays: Arrays, contexts: Callable[[], Sequence[Context]]) -> Self:
        return type(self)(contexts(), family_of(self.index))

    def search(
        self, contexts: Sequence[Context], count: int, excluded: Sequence[Excluded]
    ) -> list[list[int]]:
        if not self._is_deleted:
            searches = [_search(c, count, e) for c, e in zip(contexts, excluded, strict=True)]
            starts = range(0, len(searches), _SEARCHES_PER_REQUEST)
            batches = (searches[start : start + _SEARCHES_PER_REQUEST] for start in starts)
            with self._failure_named("a search"):
                try:
                    return [hits for batch in batches for hits in self._send_searches(batch)]
                except Exception as error:
                    if _status(error) != _MISSING and self._exists():
                        raise
                    self._is_deleted = True
        return self._local.search(contexts, count, excluded)

    @cached_property
    def _local(self) -> Retriever:
        """Serves once an edit elsewhere has deleted the index, which may hold removed text."""
        return BM25Retriever.build(self._contexts)

    def delete_unless_used_by(self, successor: Retriever) -> None:
        if self._contexts and getattr(successor, "index", None) != self.index:
            with self._failure_named("deleting the old index"):
                _with_backoff(self.client.indices.delete)(index=self.index, ignore_unavailable=True)

    @classmethod
    def delete_family(cls, family: str, kept: str = "") -> None:
        """Delete all its indexes but the `kept` one."""
        with cls._failure_named("deleting old indexes"), cls.connect() as client:
            for index in set(_with_backoff(client.indices.get)(index=f"{family}*")) - {kept}:
                _with_backoff(client.indices.delete)(index=index, ignore_unavailable=True)

    def _fill(self) -> None:
        contexts = self._contexts
        if not self._exists():
            try:
                _with_backoff(self.client.indices.create)(index=self.index, body=_INDEX)
            except Exception:
                if not self._exists():  # or else another process was first
                    raise
        if self._count() == len(contexts):
            return
        with progress_bar(None, "Indexing cases", len(contexts)) as bar:
            for start in range(0, len(contexts), _CASES_PER_REQUEST):
                batch = contexts[start : start + _CASES_PER_REQUEST]
                self._send_cases(
                    [line for it in enumerate(batch, start) for line in _creation(*it)]
                )
                bar.update(len(batch))
        _with_backoff(self.client.indices.refresh)(index=self.index)
        if self._count() != len(contexts):
            raise RuntimeError(f"{self.index} holds {self._count()} of {len(contexts)} cases")

    @_with_backoff
    def _send_searches(self, searches: list[dict[str, Any]]) -> list[list[int]]:
        body = [line for search in searches for line in ({}, search)]
        return list(map(_hits, self.client.msearch(index=self.index, body=body)["responses"]))

    @_with_backoff
    def _send_cases(self, body: list[dict[str, Any]]) -> None:
        for item in self.client.bulk(index=self.index, body=body)["items"]:
            if "error" in item["create"] and item["create"]["status"] != _ALREADY_THERE:
                raise _ItemError(item["create"])

    @_with_backoff
    def _exists(self) -> bool:
        return bool(self.client.indices.exists(index=self.index))

    @_with_backoff
    def _count(self) -> int:
        return self.client.count(index=self.index)["count"]

    @classmethod
    @contextmanager
    def _failure_named(cls, task: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # the clients' errors share no base
            raise ConnectionError(
                f"The {cls.name} server failed in {task} ({error}). Check that it is up, or "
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
    if "error" in response:
        raise _ItemError(response)
    if response["timed_out"] or response["_shards"]["failed"]:
        raise RuntimeError("it gave partial results")
    return [int(hit["_id"]) for hit in response["hits"]["hits"]]
