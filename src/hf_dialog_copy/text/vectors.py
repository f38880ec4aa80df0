"""Word vectors from a GloVe or word2vec file."""

from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from ..utils.errors import InputError
from ..utils.extras import require

Vectors = dict[str, np.ndarray]


def read_vectors(name: str, words: Collection[str]) -> Vectors:
    """The vectors that a file has for `words`: as they are written, or else in lower case."""
    path, wanted = Path(name), {*words, *map(str.lower, words)}
    if not path.is_file():
        raise InputError(f"{name}: no such file.")
    read = _binary if ".bin" in path.suffixes else _text
    try:
        found = dict(read(path, wanted))
    except InputError:
        raise
    except (ValueError, EOFError) as error:
        raise InputError(f"{name} is not a file of GloVe or word2vec vectors: {error}") from error
    vectors = {
        w: found[w if w in found else w.lower()] for w in words if {w, w.lower()} & found.keys()
    }
    if not vectors:
        raise InputError(f"{name} has a vector for none of the words in the data.")
    return vectors


def _binary(path: Path, wanted: set[str]) -> Iterator[tuple[str, np.ndarray]]:
    reader = require("gensim.models", "paper").KeyedVectors
    table = reader.load_word2vec_format(str(path.resolve()), binary=True)
    return ((word, table[word]) for word in wanted if word in table)


def _text(path: Path, wanted: set[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Read a line at a time, to save memory. gensim fails on GloVe's words that hold spaces."""
    with path.open(encoding="utf-8-sig") as file:
        first = file.readline()
        fields = first.split()
        is_header = len(fields) == 2 and all(map(str.isdigit, fields))
        size = int(fields[1]) if is_header else len(np.array(fields[1:], np.float32))
        for line in chain([] if is_header else [first], file):
            if size and line.partition(" ")[0] in wanted:
                word, *numbers = line.rstrip().rsplit(" ", size)
                yield word, np.array(numbers, np.float32).reshape(size)
