"""DailyDialog (Li et al., 2017), as its archive or unpacked.

Both speakers' turns are examples, so a dialogue comes twice under one id: once with each
speaker as the assistant.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..dialogue import ASSISTANT, USER, Dialogue, Turn
from ..utils.errors import InputError
from .files import DataFile
from .options import Notes, ReadOptions

_END_OF_TURN = "__eou__"
_ACTS = {"1": "inform", "2": "question", "3": "directive", "4": "commissive"}
_LABELS = re.compile(r"dialogues_(act|emotion|topic)(_[a-z]+)?\.txt")
_TEXTS = re.compile(r"dialogues(?:_text)?(.*)")
_WHOLE_CORPUS = "dialogues_text.txt"

_TIDYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\s+", " "),
        (r"(?i)(?<=\w) ?['’] (s|t|m|d|ll|ve|re|am|clock)\b", lambda m: f"'{m[1].lower()}"),
        (r"(?<=\w) ’ (?=\w)", "'"),
        (r"""(?<!\S)(['"]) (.{1,200}?) \1(?!\S)""", r"\1\2\1"),
        (r"\b([ap]) \. m\b", r"\1.m"),
        (r" (?=[.,?!;:%)”’。、])", ""),
        (r"(?<=[(“‘]) |(?<=[$£¥]) (?=\d)", ""),
        (r"(?<=[a-z][.?!])(?=[A-Z](?:[a-z' ]))", " "),
    )
]


def recognises(file: DataFile) -> bool:
    is_labels = bool(_LABELS.fullmatch(file.plain_name))
    return file.suffix == ".txt" and (is_labels or _END_OF_TURN in file.first_line)


def read(file: DataFile, options: ReadOptions, notes: Notes) -> Iterator[Dialogue]:
    name = file.plain_name
    if _LABELS.fullmatch(name):
        return
    if name == _WHOLE_CORPUS and any(f.split == "train" for f in file.neighbours().values()):
        notes[f"files skipped: {name} repeats all three splits"] += 1
        return

    stem = re.sub(r"(?i)^dialogues_|\.txt(\.gz)?$", "", file.path.name)
    lines = list(file.lines())
    labels = _acts(_labels_of(file), len(lines))
    for (number, line), acts in zip(lines, labels, strict=True):
        texts = [_tidied(text) for text in line.split(_END_OF_TURN) if text.strip()]
        if len(acts) != len(texts):  # there is no telling which act is missing
            notes["dialogues read without acts: they do not have one for each turn"] += 1
            acts = [None] * len(texts)
        its_id = f"{stem}-{number}"
        yield _dialogue(its_id, (USER, ASSISTANT), texts, acts)
        if len(texts) > 2:
            notes["dialogues are repeats with the roles swapped, to learn both speakers"] += 1
            yield _dialogue(its_id, (ASSISTANT, USER), texts, acts)


def _labels_of(file: DataFile) -> DataFile | None:
    if not (found := _TEXTS.fullmatch(file.plain_name)):
        return None
    labels = file.neighbours().get(f"dialogues_act{found[1]}")
    return replace(labels, encoding=file.encoding) if labels else None


def _acts(file: DataFile | None, count: int) -> list[Sequence[str | None]]:
    if file is None:
        return [[]] * count
    lines = [line.split() for _, line in file.lines()]
    if len(lines) != count or not all(_ACTS.keys() >= set(line) for line in lines):
        raise InputError(f"{file.name} is not {count:,} lines of acts numbered 1 to 4.")
    return [[_ACTS[act] for act in line] for line in lines]


def _dialogue(
    its_id: str, roles: tuple[str, str], texts: list[str], acts: Sequence[str | None]
) -> Dialogue:
    return Dialogue(its_id, [Turn(roles[n % 2], text, acts[n]) for n, text in enumerate(texts)])


def _tidied(text: str) -> str:
    """
    >>> print(_tidied("I ’ Ve paid $ 5 ( 2 % ) at 6 p . m . for ' Dark Blue ' , sir.Is it OK ?"))
    I've paid $5 (2%) at 6 p.m. for 'Dark Blue', sir. Is it OK?
    """
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    return text.strip()
