"""Finds the similar cases that each example is taught with."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from math import ceil

from ..dialogue import examples_of
from ..dialogue.duplicates import conversations
from ..retrieval import CaseBank
from ..retrieval.bm25 import BM25Retriever
from ..store.ingest import IngestedDialogue
from ..utils.cache import cached
from ..utils.progress import progress_bar
from .examples import TrainingExample

_SEARCHES_AT_ONCE = 256
# A BM25 search's cost grows with the bank, so a training example searches only a part this large.
_MAX_CASES_SEARCHED = 25_000

Own = Sequence[list[range]]  # for each dialogue, the cases that it must not be shown
Found = list[int]  # the numbers of one example's cases


def all_examples(
    groups: list[list[IngestedDialogue]],
    held_out: list[IngestedDialogue],
    bank: CaseBank,
    key: list[object] | None,
) -> list[TrainingExample]:
    """The training examples, from `groups` of duplicate dialogues, then the `held_out` ones.

    With a `key` that names this data, the cases found are kept for the next run.
    """
    config, dialogues = bank.config, list(chain(*groups, held_out))
    if not config.attends_to_cases:
        return _paired(dialogues, repeat([]), bank)

    def search() -> list[Found]:
        found = dict(progress_bar(_search_own(groups, bank), "Finding similar cases", len(bank)))
        own = bank.own_cases(dialogue.original for dialogue in held_out)
        return [*map(found.pop, range(len(bank))), *_search(held_out, own, bank)]

    found = cached([*key, config.num_cases, config.max_turns], search) if key else search()
    return _paired(dialogues, found, bank)


def validation_examples(
    dialogues: Sequence[IngestedDialogue], bank: CaseBank
) -> list[TrainingExample]:
    return with_cases(dialogues, bank.own_cases(d.original for d in dialogues), bank)


def with_cases(
    dialogues: Sequence[IngestedDialogue], own: Own, bank: CaseBank
) -> list[TrainingExample]:
    found = _search(dialogues, own, bank) if bank.config.attends_to_cases else repeat([])
    return _paired(dialogues, found, bank)


def _paired(
    dialogues: Sequence[IngestedDialogue], found: Iterable[Found], bank: CaseBank
) -> list[TrainingExample]:
    rows = iter(found)
    return [
        TrainingExample(
            example,
            dialogue.private[example.position],
            [bank.cases[n] for n in next(rows)],
            dialogue.template.turns[example.position].content,
        )
        for dialogue in dialogues
        for example in examples_of(dialogue.original, bank.config.reply_role)
    ]


def _search(dialogues: Sequence[IngestedDialogue], own: Own, bank: CaseBank) -> Iterator[Found]:
    """Find each example's cases. The reranker is not used, as it was trained on these replies."""
    config = bank.config
    queries = (
        (example.context(config.max_turns), excluded)
        for dialogue, excluded in zip(dialogues, own, strict=True)
        for example in examples_of(dialogue.original, config.reply_role)
    )
    while batch := list(islice(queries, _SEARCHES_AT_ONCE)):
        contexts, excluded = zip(*batch, strict=True)
        yield from bank.numbers(contexts, config.num_cases, excluded)


def _search_own(
    groups: list[list[IngestedDialogue]], bank: CaseBank
) -> Iterator[tuple[int, Found]]:
    """Yield each case's number, and the similar cases in its part of the bank."""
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
