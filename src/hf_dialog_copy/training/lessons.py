"""Finds the similar cases that each example is taught with."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from math import ceil

from ..cache import remembered
from ..copies import conversations
from ..dialogue import examples_of
from ..progress import progress_bar
from ..retrieval import CaseBank
from ..retrieval.bm25 import BM25Retriever
from ..retrieval.ingest import Admitted
from .examples import Lesson

_SEARCHES_AT_ONCE = 256
# A BM25 search's cost grows with the bank, so a training example searches only a part this large.
_MAX_CASES_SEARCHED = 25_000

Own = Sequence[list[range]]  # for each dialogue, the cases that it must not be shown
Found = list[int]  # the numbers of one example's cases


def all_lessons(
    groups: list[list[Admitted]], held_out: list[Admitted], bank: CaseBank, key: list[object] | None
) -> list[Lesson]:
    """Those of the bank's own dialogues, in `groups` of copies, and then the `held_out` ones'.

    With a `key` that names this data, the cases found are kept for the next run.
    """
    config, dialogues = bank.config, list(chain(*groups, held_out))
    if not config.num_cases:
        return _lessons(dialogues, repeat([]), bank)

    def search() -> list[Found]:
        found = dict(progress_bar(_search_own(groups, bank), "Finding similar cases", len(bank)))
        own = bank.own_cases(dialogue.original for dialogue in held_out)
        return [*map(found.pop, range(len(bank))), *_search(held_out, own, bank)]

    found = remembered([*key, config.num_cases, config.max_turns], search) if key else search()
    return _lessons(dialogues, found, bank)


def validation_lessons(dialogues: Sequence[Admitted], bank: CaseBank) -> list[Lesson]:
    return lessons_of(dialogues, bank.own_cases(d.original for d in dialogues), bank)


def lessons_of(dialogues: Sequence[Admitted], own: Own, bank: CaseBank) -> list[Lesson]:
    return _lessons(dialogues, _search(dialogues, own, bank), bank)


def _lessons(dialogues: Sequence[Admitted], found: Iterable[Found], bank: CaseBank) -> list[Lesson]:
    rows = iter(found)
    return [
        Lesson(example, dialogue.private[example.position], [bank.cases[n] for n in next(rows)])
        for dialogue in dialogues
        for example in examples_of(dialogue.original, bank.config.reply_role)
    ]


def _search(dialogues: Sequence[Admitted], own: Own, bank: CaseBank) -> Iterator[Found]:
    """The reranker is left out: it has learnt these very examples' replies."""
    config = bank.config
    queries = (
        (example.context(config.max_turns), excluded)
        for dialogue, excluded in zip(dialogues, own, strict=True)
        for example in examples_of(dialogue.original, config.reply_role)
    )
    while batch := list(islice(queries, _SEARCHES_AT_ONCE)):
        contexts, excluded = zip(*batch, strict=True)
        yield from bank.numbers(contexts, config.num_cases, excluded)


def _search_own(groups: list[list[Admitted]], bank: CaseBank) -> Iterator[tuple[int, Found]]:
    """Each of the bank's own cases, by number, with what it finds in its part of the bank."""
    numbers = iter(range(len(bank.entries)))
    places = [list(islice(numbers, len(group))) for group in groups]
    is_bm25 = isinstance(bank.retriever, BM25Retriever)
    parts = ceil(len(bank) / _MAX_CASES_SEARCHED) if is_bm25 else 1
    for offset in range(parts):
        part, cases = _part_of(bank, list(chain(*places[offset::parts])))
        own: list[list[range]] = []
        for group in groups[offset::parts]:
            first, last = part.ranges[len(own)], part.ranges[len(own) + len(group) - 1]
            own += [[range(first.start, last.stop)]] * len(group)
        found = _search(list(chain(*groups[offset::parts])), own, part)
        yield from zip(cases, ([cases[n] for n in row] for row in found), strict=True)


def _part_of(bank: CaseBank, places: list[int]) -> tuple[CaseBank, list[int]]:
    """The dialogues at these places as a bank, and its cases' numbers in the whole one."""
    cases = [case for place in places for case in bank.ranges[place]]
    if len(places) == len(bank.entries):
        return bank, cases
    assert isinstance(bank.retriever, BM25Retriever)  # no other is searched in parts
    index = bank.retriever.among(cases)
    return CaseBank([bank.entries[p] for p in places], bank.config, lambda _: index), cases


def own_ranges(bank: CaseBank) -> list[list[range]]:
    """For each of the bank's dialogues, its cases and those of its copies."""
    ranges = dict(zip(map(id, bank.dialogues), bank.ranges, strict=True))
    own = {}
    for group in conversations(bank.dialogues):
        shared = [ranges[id(dialogue)] for dialogue in group]
        own.update(dict.fromkeys(map(id, group), shared))
    return [own[id(dialogue)] for dialogue in bank.dialogues]
