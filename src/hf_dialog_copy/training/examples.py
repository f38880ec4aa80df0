"""Examples with their cases, and batches of them as tensors."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby
from math import ceil
from typing import Any, NamedTuple

import torch

from ..batching import IGNORED, Passages, Row, contexts_of, encode_row, padded
from ..configuration import CCNConfig, DialogConfig
from ..dialogue import Example
from ..privacy import Span
from ..tokenization import END_ID, SAYS_ID
from ..words import GLUE, Blank, split_words

# Neighbouring examples share their turns, which a batch encodes once. Longer runs would be
# cheaper still, but leave a batch with too few conversations.
_RUN_LENGTH = 8


class Lesson(NamedTuple):
    """An example as it is taught."""

    example: Example
    private: Sequence[Span]  # in the reply
    cases: Sequence[Example]


class Target(NamedTuple):
    word: int
    label: int
    copy_only: bool = False


def targets_of(lesson: Lesson, row: Row, copies: bool = True) -> list[Target]:
    """The reply as a model may learn it.

    Private words are taught only as copies from the context. Where the context lacks them, or
    the model never `copies`, they become a blank or, if of no known kind, are not taught at all.
    """
    vocabulary = row.vocabulary
    words = vocabulary.encode(split_words(lesson.example.reply.content))
    glue = vocabulary.vocabulary[GLUE]
    in_context = {glue, *(word for turn in row.context if copies for word in turn.ids)}
    in_cases = {word for case in row.cases for turn in case for word in turn.ids}

    def is_reachable(word: int) -> bool:
        return word < len(vocabulary.vocabulary) or word in in_context or word in in_cases

    targets = [Target(word, word if is_reachable(word) else IGNORED) for word in [*words, END_ID]]
    for start, end, blank in reversed(lesson.private):
        private = words[start:end]
        if in_context.issuperset(private):
            targets[start:end] = [Target(word, word, copy_only=word != glue) for word in private]
        elif blank == Blank.OMITTED:
            targets[start:end] = [Target(word, IGNORED) for word in private]
        else:
            targets[start:end] = [
                Target(vocabulary.vocabulary[blank], vocabulary.vocabulary[blank])
            ]
    return targets


@dataclass
class Collator:
    vocabulary: dict[str, int]
    config: DialogConfig

    def __call__(self, lessons: Sequence[Lesson]) -> dict[str, Any]:
        config = self.config
        rows = [
            encode_row(
                lesson.example.context(config.max_turns),
                [case.turns(config.case_turns) for case in lesson.cases],
                self.vocabulary,
                config,
            )
            for lesson in lessons
        ]
        replies = [
            targets_of(lesson, row, config.copies_words)[: config.max_reply_words]
            for lesson, row in zip(lessons, rows, strict=True)
        ]
        batch: dict[str, Any] = {
            "context": contexts_of(rows),
            "input_ids": padded([[SAYS_ID, *(t.word for t in reply[:-1])] for reply in replies]),
            "labels": padded([[t.label for t in reply] for reply in replies], IGNORED),
        }
        if isinstance(config, CCNConfig):
            batch["cases"] = Passages.of([row.cases for row in rows])
            batch["copy_only"] = padded([[t.copy_only for t in reply] for reply in replies]).bool()
        if config.follows_acts:
            numbers: dict[str | None, int] = {act: n for n, act in enumerate(config.acts)}
            acts = [numbers.get(lesson.example.reply.act, IGNORED) for lesson in lessons]
            batch["acts"] = torch.tensor(acts)
        return batch


class Batches(Sequence[list[Lesson]]):
    """Every batch of a run, epoch after epoch. Batch n depends only on n and the seed."""

    def __init__(self, lessons: Sequence[Lesson], size: int, length: int, seed: int) -> None:
        self.length, self.seed = length, seed
        self.per_epoch = ceil(len(lessons) / size)
        self.runs = []
        for _, group in groupby(lessons, lambda lesson: id(lesson.example.dialogue)):
            dialogue = list(group)
            run = ceil(len(dialogue) / ceil(len(dialogue) / _RUN_LENGTH))
            self.runs += [dialogue[i : i + run] for i in range(0, len(dialogue), run)]
        self._epoch = lru_cache(maxsize=1)(self._shuffled)

    def _shuffled(self, epoch: int) -> list[Lesson]:
        runs = random.Random(f"{self.seed} {epoch}").sample(self.runs, len(self.runs))
        return list(chain.from_iterable(runs))

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> list[Lesson]:  # type: ignore[override]
        if index >= self.length:
            raise IndexError(index)
        epoch, number = divmod(index, self.per_epoch)
        lessons = self._epoch(epoch)
        start, end = (n * len(lessons) // self.per_epoch for n in (number, number + 1))
        return lessons[start:end]
