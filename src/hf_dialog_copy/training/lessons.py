"""Finds the similar cases that each example is taught with."""

from collections.abc import Iterable, Iterator
from itertools import islice

from ..admission import Admitted
from ..copies import conversations
from ..dialogue import examples_of
from ..retrieval import CaseBank
from .examples import Lesson

_SEARCHES_AT_ONCE = 256


def lessons_of(
    dialogues: Iterable[tuple[Admitted, list[range]]], bank: CaseBank
) -> Iterator[Lesson]:
    """Each dialogue comes with the cases that it must not be shown.

    The reranker is left out: it has learnt these very examples' replies.
    """
    config = bank.config
    examples = (
        (example, dialogue.private[example.position], own)
        for dialogue, own in dialogues
        for example in examples_of(dialogue.original, config.reply_role)
    )
    while batch := list(islice(examples, _SEARCHES_AT_ONCE)):
        contexts = [example.context(config.max_turns) for example, _, _ in batch]
        found = bank.search(contexts, config.num_cases, [own for _, _, own in batch], rerank=False)
        for (example, private, _), cases in zip(batch, found, strict=True):
            yield Lesson(example, private, cases)


def own_ranges(bank: CaseBank) -> list[list[range]]:
    """For each of the bank's dialogues, its cases and those of its copies."""
    ranges = dict(zip(map(id, bank.dialogues), bank.ranges, strict=True))
    own = {}
    for group in conversations(bank.dialogues):
        shared = [ranges[id(dialogue)] for dialogue in group]
        own.update(dict.fromkeys(map(id, group), shared))
    return [own[id(dialogue)] for dialogue in bank.dialogues]
