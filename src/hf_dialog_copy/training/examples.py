"""Training examples, the order in which they are drawn, and each family's collator."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, groupby, islice
from math import ceil
from typing import Any, NamedTuple

from torch.utils.data import Sampler

from ..configuration import DialogConfig
from ..dialogue import Example
from ..inputs import EncodedPrompt, Prompt, encode_prompt
from ..inputs.batching import IGNORE_INDEX, acts_of, cases_of, contexts_of, padded
from ..inputs.targets import Target, targets_of
from ..text import Span

# Neighbouring examples share their turns, which a batch encodes once. Longer runs would be
# cheaper still, but leave a batch with too few conversations.
_RUN_LENGTH = 8


class TrainingExample(NamedTuple):
    example: Example
    private: Sequence[Span]  # in the reply
    cases: Sequence[Example]
    template: str = ""  # the reply with placeholders for records' values, which `private` is in


@dataclass
class DataCollator:
    """Makes the arguments of `forward`, for a model that reads only the conversation."""

    vocabulary: dict[str, int]
    config: DialogConfig

    def __call__(self, examples: Sequence[TrainingExample]) -> dict[str, Any]:
        config, prompts, replies = self.config, [], []
        for example, private, cases, template in examples:
            reply, act = template or example.reply.content, example.reply.act
            prompt = encode_prompt(
                Prompt(list(example.context(config.max_turns))),
                [case.turns(config.case_turns) for case in cases],
                self.vocabulary,
                config,
                config.acts.index(act) if act and act in config.acts else None,
            )
            prompts.append(prompt)
            replies.append(
                targets_of(reply, private, prompt, config.copies_words)[: config.max_reply_words]
            )
        inputs = (
            [*p.decoder_ids, *(t.word for t in r[:-1])]
            for p, r in zip(prompts, replies, strict=True)
        )
        return {
            "input_ids": padded(list(inputs)),
            "labels": padded([[t.label for t in reply] for reply in replies], IGNORE_INDEX),
            "context": contexts_of(prompts),
            **self.further_fields(prompts, replies),
        }

    def further_fields(self, prompts: list[EncodedPrompt], replies: list[list[Target]]) -> dict:
        return {}


class DataCollatorForCopying(DataCollator):
    def further_fields(self, prompts: list[EncodedPrompt], replies: list[list[Target]]) -> dict:
        copy_only = padded([[target.copy_only for target in reply] for reply in replies])
        fields = {"cases": cases_of(prompts), "copy_only": copy_only.bool()}
        return fields | ({"acts": acts_of(prompts)} if self.config.acts else {})


class DataCollatorForActs(DataCollator):
    def further_fields(self, prompts: list[EncodedPrompt], replies: list[list[Target]]) -> dict:
        return {"acts": acts_of(prompts)}


def collator_for(vocabulary: dict[str, int], config: DialogConfig) -> DataCollator:
    if config.follows_acts:
        return DataCollatorForActs(vocabulary, config)
    return (DataCollatorForCopying if config.copies_words else DataCollator)(vocabulary, config)


class RunSampler(Sampler[int]):
    """Shuffles short runs of one dialogue's examples, epoch after epoch, until it has `length`."""

    def __init__(self, examples: Sequence[TrainingExample], length: int, seed: int) -> None:
        self.length, self.seed = length, seed
        self.runs = []
        for _, group in groupby(range(len(examples)), lambda n: id(examples[n].example.dialogue)):
            dialogue = list(group)
            run = ceil(len(dialogue) / ceil(len(dialogue) / _RUN_LENGTH))
            self.runs += [dialogue[i : i + run] for i in range(0, len(dialogue), run)]

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[int]:
        rngs = (random.Random(f"{self.seed} {epoch}") for epoch in count())
        runs = chain.from_iterable(rng.sample(self.runs, len(self.runs)) for rng in rngs)
        return islice(chain.from_iterable(runs), self.length)
