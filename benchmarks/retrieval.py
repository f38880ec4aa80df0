"""Build time, query time and memory of a search back end, on a corpus multiplied to N cases.

python benchmarks/retrieval.py TRAIN QUERIES bm25|faiss|elasticsearch|opensearch N

Encoding is FAISS's main cost, and grows in step with N. So only 2,000 cases are encoded, and the
rest of its index is filled with random blends of their vectors.
"""

import resource
import sys
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hf_dialog_copy import CaseBank, CCNConfig, Dialogue
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.dialogue import examples_of
from hf_dialog_copy.retrieval import RETRIEVERS
from hf_dialog_copy.retrieval.dense import FaissRetriever, index_of
from hf_dialog_copy.retrieval.retriever import CONTEXT_TURNS, Context
from hf_dialog_copy.retrieval.server import ServerRetriever
from hf_dialog_copy.store import Entry

ENCODED, QUERIES = 2000, 300


def multiplied(dialogues: list[Dialogue], cases: int) -> list[Entry]:
    entries = []
    for dialogue in cycle(dialogues):
        entries.append(Entry(dialogue, 0))
        cases -= sum(1 for _ in examples_of(dialogue, "assistant"))
        if cases <= 0:
            break
    return entries


def blended_faiss(contexts: Sequence[Context]) -> FaissRetriever:
    FaissRetriever.build(contexts[:1])  # the import and any download are not encoding
    started = time.monotonic()
    small = FaissRetriever.build(contexts[:100_000:50])
    print(f"encoding: {1000 * (time.monotonic() - started) / ENCODED:.1f} ms a case")
    real, rng = small.index.reconstruct_n(0, ENCODED), np.random.default_rng(0)
    vectors = real[rng.integers(ENCODED, size=len(contexts))]
    for part in np.array_split(vectors, 100):
        part += 0.5 * real[rng.integers(ENCODED, size=len(part))]
        part /= np.linalg.norm(part, axis=1, keepdims=True)
    started = time.monotonic()
    index = index_of(vectors)
    print(f"indexing the vectors: {time.monotonic() - started:.0f} s")
    return FaissRetriever(small.encoder, index)


def main(train: str, queries: str, name: str, cases: str) -> None:
    entries = multiplied(read_corpus(train).dialogues, int(cases))
    started = time.monotonic()
    bank = CaseBank(
        entries, CCNConfig(), blended_faiss if name == "faiss" else RETRIEVERS[name].build
    )
    print(f"{name}, {len(bank):,} cases: built in {time.monotonic() - started:.0f} s")

    examples = (e for d in read_corpus(queries).dialogues for e in examples_of(d, "assistant"))
    times = []
    for example in islice(examples, 2 * QUERIES):
        started = time.monotonic()
        bank.search([example.context(CONTEXT_TURNS)], 3)
        times.append(1000 * (time.monotonic() - started))
    median, slow = np.percentile(times[QUERIES:], [50, 95])  # the first half warms up
    print(f"one query: median {median:.1f} ms, 95th percentile {slow:.1f} ms")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")

    retriever = bank.retriever
    if isinstance(retriever, ServerRetriever):
        size = retriever.client.indices.stats(index=retriever.index)["_all"]["primaries"]["store"]
        print(f"index on the server: {size['size_in_bytes'] / 1e6:.0f} MB")
        retriever.client.indices.delete(index=retriever.index)
    else:
        with TemporaryDirectory() as folder:
            retriever.save(Path(folder))
            files = sum(path.stat().st_size for path in Path(folder).rglob("*"))
            print(
                f"index: {(sum(a.nbytes for a in retriever.arrays.values()) + files) / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
