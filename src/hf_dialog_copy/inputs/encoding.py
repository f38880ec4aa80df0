"""A conversation and its cases as ids. Training and every way of drafting use `encode_prompt`."""

import zlib
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch

from ..configuration import DialogConfig
from ..configuration.base import MAX_CASE_WORDS
from ..dialogue import Example, Turn
from ..retrieval.ranking import Neighbours
from ..text.tokenizer import END_ID, SAYS_ID, ExtendedVocabulary
from .chats import Prompt
from .facts import Facts
from .guard import Guard
from .records import Features, fields_read
from .truncation import words_read

_RECORDS_A_TURN = 3


class EncodedTurn(NamedTuple):
    role: int
    ids: tuple[int, ...]
    features: tuple[Features, ...] = ()  # for each field, if this is a record


Passage = list[EncodedTurn]  # a context, or one case
CaseTurns = tuple[Turn, ...]  # the last is the reply


class EncodedPrompt(NamedTuple):
    """All that a model is given for one reply."""

    prompt: Prompt
    context: Passage
    cases: list[Passage]
    vocabulary: ExtendedVocabulary  # with ids for the unknown words of all these
    act: int | None  # an index in `config.acts`
    decoder_ids: list[int]  # the start of a reply, and any words of it that are already typed
    facts: Facts
    retrieved: Sequence[Example] = ()  # the cases, if they came from the bank
    # For aligned copy, whose `cases` hold only the replies:
    case_turns: Sequence[CaseTurns] = ()
    case_weights: Sequence[float] = ()
    neighbours: Neighbours | None = None
    guard: Guard | None = None  # wherever a reply is drafted

    @property
    def spoken(self) -> Passage:
        """The context without its records."""
        return [turn for turn in self.context if not turn.features]

    def generator(self) -> torch.Generator:
        """Random numbers that are always the same for this conversation."""
        seed = repr(self.spoken).replace(", features=()", "")  # saved models keep their replies
        return torch.Generator().manual_seed(zlib.crc32(seed.encode()))


def encode_prompt(
    prompt: Prompt,
    cases: Sequence[Sequence[Turn]],
    vocabulary: dict[str, int],
    config: DialogConfig,
    act: int | None = None,
    reserved: Sequence[str] = (),
) -> EncodedPrompt:
    """Encode the turns that the model reads.

    Args:
        reserved: Words to number first, so that they have the same ids in every row of a batch.
    """
    extended = ExtendedVocabulary(vocabulary)
    extended.encode(reserved)
    roles, words = config.roles, config.max_turn_words

    def encode(turns: Sequence[Turn], words: int = words) -> Passage:
        return [
            EncodedTurn(roles.index(role), (*extended.encode(words_read(text, words)), END_ID))
            for role, text, *_ in turns
        ]

    def with_records(turn: Turn) -> Passage:
        records = turn.records[-_RECORDS_A_TURN:] if config.reads_records else ()
        found = (zip(*fields_read(record, vocabulary), strict=True) for record in records)
        return encode([turn]) + [
            EncodedTurn(1, (*extended.encode(its[0]), END_ID), its[1])
            for its in map(tuple, found)
            if its
        ]

    context = prompt.turns[-config.max_turns :]
    if limit := config.max_context_words:
        totals = accumulate(1 + len(words_read(turn.content, words)) for turn in reversed(context))
        context = context[-max(1, sum(total <= limit for total in totals)) :]
    read = [part for turn in context for part in with_records(turn)][-config.max_turns :]
    turns, facts = (
        [tuple(case[-config.case_turns - 1 :]) for case in cases],
        Facts(prompt.turns, vocabulary),
    )
    read_cases = [
        encode(its[-1:], MAX_CASE_WORDS) if config.aligned_copy else encode(its) for its in turns
    ]
    decoder_ids = [SAYS_ID, *extended.encode(facts.delexicalised(prompt.begun_words))]
    weights = [1 / len(cases) for _ in cases]
    return EncodedPrompt(
        prompt, read, read_cases, extended, act, decoder_ids, facts, (), turns, weights
    )
