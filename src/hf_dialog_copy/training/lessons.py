"""Finds the similar cases that each example is taught with."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from math import ceil
from typing import cast

from ..admission import Admitted
from ..copies import conversations
from ..dialogue import examples_of
from ..progress import progress_bar
from ..retrieval import CaseBank
from ..retrieval.bm25 import BM25Retriever
from .cache import remembered
from .examples import Lesson

_SEARCHES_AT_ONCE = 256
# A BM25 search's cost grows with the bank, so a training example searches only a part this large.
_MAX_CASES_SEARCHED = 25_000


def all_lessons(
    groups: list[list[Admitted]], held_out: list[Admitted], bank: CaseBank, key: list[object] | None
) -> list[Lesson]:
    """Those of the bank's own dialogues, in `groups` of copies, and then the `held_out` ones'.

    With a `key` that names this data, the cases found are kept for the next run.
    """
    config = bank.config
    bare = [x for d in chain(*groups, held_out) for x in _without_cases(d, config.reply_role)]
    if not config.num_cases:
        return bare

    def search() -> list[list[int]]:
        places = {(id(case.dialogue), case.position): n for n, case in enumerate(bank.cases)}
        own = progress_bar(_own_lessons(groups, bank), "Finding similar cases", len(bank))
        found = {
            (id(lesson.example.dialogue), lesson.example.position): lesson.cases
            for lesson in chain(own, validation_lessons(held_out, bank))
        }
        rows = (found[id(x.example.dialogue), x.example.position] for x in bare)
        return [[places[id(case.dialogue), case.position] for case in row] for row in rows]

    rows = remembered([*key, config.num_cases, config.max_turns], search) if key else search()
    return [
        Lesson(lesson.example, lesson.private, [bank.cases[place] for place in row])
        for lesson, row in zip(bare, rows, strict=True)
    ]


def _without_cases(dialogue: Admitted, reply_role: str) -> Iterator[Lesson]:
    for example in examples_of(dialogue.original, reply_role):
        yield Lesson(example, dialogue.private[example.position], ())


def _own_lessons(groups: list[list[Admitted]], bank: CaseBank) -> Iterator[Lesson]:
    numbers = iter(range(len(bank.entries)))
    places = [list(islice(numbers, len(group))) for group in groups]
    parts = ceil(len(bank) / _MAX_CASES_SEARCHED) if bank.retriever.name == "bm25" else 1
    for offset in range(parts):
        part = groups[offset::parts]
        dialogues = list(chain(*part))
        searched = bank if parts == 1 else _part_of(bank, list(chain(*places[offset::parts])))
        own: list[list[range]] = []
        for group in part:
            first, last = searched.ranges[len(own)], searched.ranges[len(own) + len(group) - 1]
            own += [[range(first.start, last.stop)]] * len(group)
        yield from lessons_of(zip(dialogues, own, strict=True), searched)


def _part_of(bank: CaseBank, places: list[int]) -> CaseBank:
    cases = [case for place in places for case in bank.ranges[place]]
    index = cast(BM25Retriever, bank.retriever).among(cases)
    return CaseBank([bank.entries[place] for place in places], bank.config, lambda _: index)


def validation_lessons(dialogues: Sequence[Admitted], bank: CaseBank) -> list[Lesson]:
    own = bank.own_cases(dialogue.original for dialogue in dialogues)
    return list(lessons_of(zip(dialogues, own, strict=True), bank))


def lessons_of(
    dialogues: Iterable[tuple[Admitted, list[range]]], bank: CaseBank
) -> Iterator[Lesson]:
    """Each dialogue comes with the cases that it must not be shown.

    The reranker is left out: it has learnt these very examples' replies.
    """
    role, turns, count = bank.config.reply_role, bank.config.max_turns, bank.config.num_cases
    lessons = ((x, own) for dialogue, own in dialogues for x in _without_cases(dialogue, role))
    while batch := list(islice(lessons, _SEARCHES_AT_ONCE)):
        contexts = [lesson.example.context(turns) for lesson, _ in batch]
        found = bank.search(contexts, count, [own for _, own in batch], rerank=False)
        for (lesson, _), cases in zip(batch, found, strict=True):
            yield lesson._replace(cases=cases)


def own_ranges(bank: CaseBank) -> list[list[range]]:
    """For each of the bank's dialogues, its cases and those of its copies."""
    ranges = dict(zip(map(id, bank.dialogues), bank.ranges, strict=True))
    own = {}
    for group in conversations(bank.dialogues):
        shared = [ranges[id(dialogue)] for dialogue in group]
        own.update(dict.fromkeys(map(id, group), shared))
    return [own[id(dialogue)] for dialogue in bank.dialogues]
