"""What is known of each candidate, as the named features that its chance is worked out from."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
import torch

from ..inputs.batching import padded
from ..privacy.languages import empty_words
from ..retrieval import CaseBank
from ..retrieval.ranking import Neighbours, as_stored
from ..retrieval.sentences import Matches, Sentences
from ..retrieval.usage import stems_of
from ..text import Text, is_blank
from ..text.sentences import split_sentences
from .candidates import Candidate, References
from .sampling import Sampler

_FLOOR = 0.005  # added to a share before its log is taken
_TURNS, _CHARACTERS = 40, 4000  # that are searched for what has been said
_WORDS_SCORED = 16
_FAMILIAR, _MOSTLY = 0.8, 0.8
# Past these, a message does not fit the conversation, however many near cases hold it.
_MOST_ECHO, _LEAST_UNUSUAL = 0.15, -2.5


class Features(NamedTuple):
    """[M] each. docs/suggestions.md says what each name means."""

    named: dict[str, np.ndarray]
    base_rate: np.ndarray
    fits: np.ndarray  # whether what it names, asks for or reports belongs in this conversation


def features_of(
    candidates: Sequence[Candidate],
    references: References,
    sampler: Sampler,
    bank: CaseBank,
    near: Neighbours | None,
) -> Features:
    prompt, messages = sampler.prompt.prompt, [candidate.sentences for candidate in candidates]
    votes = references.votes(candidates, bank)
    # One very near case can hold most of the weight, and what it alone says is often harmful here.
    shares = votes.sum(1), votes.sum(1) - votes.max(1, initial=0)
    turns = [turn._replace(content=turn.content[-_CHARACTERS:]) for turn in prompt.turns[-_TURNS:]]
    sent = split_sentences(as_stored(prompt.sender.sent[-_CHARACTERS:], bank))
    replies = (turn.content for turn in turns if turn.role == bank.config.reply_role)
    said = [sentence for reply in replies for sentence in split_sentences(reply)]
    habits = bank.usage.habits(messages, as_stored(turns[-1].content, bank), said)
    values = " ".join(field.value for field in sampler.prompt.facts.fields.values())
    heard = (*(turn.content for turn in turns), *sent, prompt.begun, values[-_CHARACTERS:])
    empty = " ".join(sorted(empty_words(bank.shared.limits.languages)))  # such as "thanks"
    echo = _echo(candidates, _stems_in([*heard, empty]), bank, near)

    named = {
        "bias": np.ones(len(candidates)),
        "support": np.log(_FLOOR + np.stack(shares)).mean(0),
        "likelihood": np.log(_FLOOR + np.exp(_log_probs(candidates, sampler))),
        "written": np.array([candidate.case is None for candidate in candidates], float),
        "against_record": _against_record(candidates, sampler, bank),
        "repeat": habits.is_repeat.astype(float),
        "unusual": habits.unusual,
        "unfamiliar": np.full(len(candidates), max(0, _FAMILIAR - _familiarity(sampler, near))),
    }
    just_sent = Matches(messages, Sentences.of([sent]), bank.usage.idf)
    is_new = just_sent.least(just_sent.degrees[:, 0] < 0.5)
    fits = is_new & (echo <= _MOST_ECHO) & (habits.unusual >= _LEAST_UNUSUAL)
    return Features(named, habits.base_rate, fits)


def _against_record(
    candidates: Sequence[Candidate], sampler: Sampler, bank: CaseBank
) -> np.ndarray:
    """[M] how far each differs from the network's draft, where that has just read a record.

    Cases keep no values, so only the network can tell "available" from "sold out".
    """
    draft = next((candidate.sentences for candidate in candidates if candidate.draft), None)
    if not (draft and sampler.has_read_a_record):
        return np.zeros(len(candidates))
    messages = [candidate.sentences for candidate in candidates]
    return 1 - Matches(messages, Sentences.of([draft]), bank.usage.idf).at_start()[:, 0]


def _stems_in(texts: Iterable[str]) -> frozenset[str]:
    return frozenset[str]().union(*map(stems_of, texts))


def _echo(
    candidates: Sequence[Candidate], heard: frozenset[str], bank: CaseBank, near: Neighbours | None
) -> np.ndarray:
    """[M] from 0 to 1, how far each restates what only other customers said.

    "Refund" is excused where the near cases show that agents say it after "my money back" too.
    """
    cases = list(zip(near.cases, near.weights.tolist(), strict=True)) if near else []

    @cache
    def echo_of(stem: str) -> float:
        if (rate := bank.usage.echo(stem)) <= _MOST_ECHO:
            return rate
        holders = [(case, weight) for case, weight in cases if stem in stems_of(case.reply.content)]
        total = sum(weight for _, weight in holders)
        echoed = sum(
            weight
            for case, weight in holders
            if any(stem in stems_of(turn.content) for turn in case.context(_TURNS))
        )
        return rate if not total or echoed > _MOSTLY * total else 0.0

    texts = ("".join(filterfalse(is_blank, Text.of(c.part).words)) for c in candidates)
    return np.array([max(map(echo_of, stems_of(text) - heard), default=0) for text in texts])


def _familiarity(sampler: Sampler, near: Neighbours | None) -> float:
    """Without cases, it is the share of the turn's words that the model knows."""
    if near:
        return near.familiarity
    words = sampler.prompt.spoken[-1].ids[:-1]
    return sum(word < len(sampler.model.vocabulary) for word in words) / max(1, len(words))


def _log_probs(candidates: Sequence[Candidate], sampler: Sampler) -> np.ndarray:
    """[M] the network's, for each one's first words after any that were typed.

    Blanks do not count, since the network would copy a detail there.
    """
    prompt = sampler.prompt
    typed = len(Text.of((prompt.prompt.begun + prompt.prompt.ending).rstrip(" ")).words)
    texts = (c.draft.template if c.draft else c.part for c in candidates)
    rows = [Text.of(text).words[typed : typed + _WORDS_SCORED] or [""] for text in texts]
    ids = padded([prompt.vocabulary.peek(row) for row in rows]).to(sampler.first_ids.device)
    table = sampler.log_probs(ids)[:, :-1]
    found = table.gather(2, ids.clamp(max=table.shape[2] - 1)[..., None])[..., 0].float().cpu()
    counts = padded([[int(not is_blank(word)) for word in row] for row in rows]).bool()
    return torch.where(counts, found, 0).sum(1).numpy()
