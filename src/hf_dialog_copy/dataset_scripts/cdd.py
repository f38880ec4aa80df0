"""The Court Debate Dataset (Ji et al., 2020), in the layout that its authors' code reads.

A record is one example. Its speakers keep their numbers, and its reply is the judge's.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator

import regex

from ..dialogue import Dialogue, Turn
from ..utils.errors import InputError
from .files import DataFile
from .options import Notes, ReadOptions

_COLUMNS = {"doc", "role", "sentence", "question"}
_SPACE_IN_CHINESE = regex.compile(r"(?<=[^\x00-\x7f]) | (?=[^\x00-\x7f])")


def recognises(file: DataFile) -> bool:
    return file.is_text and _COLUMNS.issubset(file.first_line.strip().split("\t"))


def read(file: DataFile, options: ReadOptions, notes: Notes) -> Iterator[Dialogue]:
    lines = file.lines()
    header = next(lines, (1, ""))[1].split("\t")
    contexts, replies = defaultdict(list), {}
    for number, line in lines:
        row = dict(zip(map(str.strip, header), line.split("\t"), strict=False))
        try:
            contexts[row["doc"]].append(Turn(str(int(row["role"])), _text(row["sentence"])))
            replies[row["doc"]] = Turn("judge", _text(row["question"]))
        except (KeyError, ValueError, SyntaxError) as error:
            raise InputError(
                f"{file.name}: line {number} is not CDD's doc, role number, and lists of words "
                "under sentence and question."
            ) from error
    return (Dialogue(doc, [*turns, replies[doc]]) for doc, turns in contexts.items())


def _text(literal: str) -> str:
    words = ast.literal_eval(literal.strip())
    if not isinstance(words, list):
        raise ValueError(literal)
    return _SPACE_IN_CHINESE.sub("", " ".join(map(str, words)))
