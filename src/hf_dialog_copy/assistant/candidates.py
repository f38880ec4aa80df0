"""The replies to choose among, and the references that stand for the true reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import exp
from typing import Literal, Self

import numpy as np

from ..dialogue import Example
from ..generation.cases import distinct_cases
from ..inputs import Reply
from ..inputs.facts import Facts
from ..retrieval import CaseBank
from ..retrieval.ranking import Neighbours, typical_cases
from ..text import Blank, Span, Text
from ..text.records import Field
from ..text.similarity import overlaps
from ..utils.arrays import matmul
from .doubts import Doubts
from .filling import Filler, Filling
from .sampling import GREEDY, Sample, Sampler

Kind = Literal["approved", "past", "written"]

_CANDIDATE_TEMPERATURE = 0.6
# The numbers of candidates and of references to sample. Past replies serve as both.
_WITH_CASES, _WITHOUT_CASES = (4, 7), (16, 24)
_FILLED = 8
_TURNS, _CHARACTERS = 40, 4000  # that are searched for what has been said
_USUAL_SHARE, _SPARE_WORDS = 0.8, 24


@dataclass(frozen=True)
class Candidate:
    text: str
    draft: Reply | None = None  # if the model wrote it
    fluency: float = 1.0  # its likelihood for each word, against the likeliest reply's
    case: Example | None = None  # if a person did
    part: str = ""  # of that case's reply, which may be offered
    # What goes in a past reply's blanks: a record's field, or a detail of the conversation.
    fillings: Mapping[int, Field | Filling] = field(default_factory=dict)

    @classmethod
    def of_case(cls, case: Example, part: str, fillings: Mapping[int, Field | Filling]) -> Self:
        spans = [Span(n, n + 1, f" {fillings[n].value}") for n in sorted(fillings)]
        text = Text.of(part).blanked(spans) if spans else part
        return cls(text, case=case, part=part, fillings=fillings)

    @property
    def kind(self) -> Kind:
        return "past" if self.case else "written"


@dataclass
class Pool:
    """
    Args:
        cases: The different replies of the nearest cases, with `case_weights` that add up to 1.
        samples: Replies that were sampled from the model.
        has_default: Whether the first candidate has to be the first suggestion.
        is_update: Whether newly added cases won by their match alone.
    """

    candidates: list[Candidate]
    cases: list[str]
    case_weights: np.ndarray
    samples: list[str]
    has_default: bool
    is_update: bool
    doubts: Doubts
    latest: Example | None = None  # whose reply is always among several suggestions

    @cached_property
    def overlaps(self) -> np.ndarray:
        """[candidates, cases + samples]"""
        texts = [candidate.text for candidate in self.candidates]
        return overlaps(texts, [*self.cases, *self.samples], blanks_match=False)

    @cached_property
    def off_topic(self) -> np.ndarray:
        return np.array([self.doubts.off_topic(candidate.text) for candidate in self.candidates])

    def reference_weights(self, sample_share: float) -> np.ndarray:
        """[cases + samples] that add up to 1."""
        share = sample_share if self.cases and self.samples else float(not self.cases)
        samples = np.full(len(self.samples), share / max(1, len(self.samples)))
        return np.concatenate([(1 - share) * self.case_weights, samples])


def gather(
    sampler: Sampler,
    filler: Filler,
    neighbours: Neighbours | None,
    bank: CaseBank,
    count: int,
    sample: bool,
) -> Pool:
    """Which candidate comes first never depends on `count`.

    Args:
        sample: Whether to sample drafts where there are past replies, besides the likeliest one.
    """
    typed, facts, act = sampler.prompt.prompt.begun, sampler.prompt.facts, sampler.prompt.act
    begun = facts.template_of(typed)
    cases, weights = distinct_cases(neighbours, None, begun=begun) if neighbours else ([], [])
    sources = [*cases, *typical_cases(neighbours)] if neighbours and cases else []
    latest = None
    if neighbours and neighbours.latest is not None:
        sources.insert(0, latest := neighbours.bank.edited_case(neighbours.latest))
    # A reply that may not be offered still tells what is likely to be said here.
    replies = [_with_facts(case, case.reply.content, facts).text for case in cases]
    by_part = {bank.shared.sendable(case.reply.content): case for case in sources[::-1]}
    past = [_with_facts(case, part, facts) for part, case in reversed(by_part.items())]
    past = [c for c in past if _is_whole(c.text) and c.text.startswith(typed)]
    has_default = not (past and sampler.is_plain)
    if has_default:
        drafts, samples = _drafts_alone(sampler, count)
    else:
        drafts, samples = _drafts_beside_cases(sampler, _usual_length(replies, weights), sample)
    if act is not None and not has_default:
        seen = sampler.model.acts_seen_in([draft.reply.template for draft in drafts])
        drafts = [draft for draft, its in zip(drafts, seen, strict=True) if its == act]
    written = [
        _written(draft, drafts[0])
        for n, draft in enumerate(drafts)
        if (has_default and n == 0) or (not draft.reply.is_cut and _is_whole(draft.reply.text))
    ]
    said = [turn.content[-_CHARACTERS:] for turn in sampler.prompt.prompt.turns[-_TURNS:]]
    said.append(" ".join(field.value for field in facts.fields.values())[-_CHARACTERS:])
    pool = Pool(
        [*written, *past],
        replies,
        np.array(weights),
        [sample.reply.template for sample in samples],
        has_default,
        bool(neighbours and neighbours.is_update),
        Doubts(bank.usage, said),
        latest,
    )
    return _credited(_filled(pool, filler))


def _with_facts(case: Example, text: str, facts: Facts) -> Candidate:
    may_fill = facts and ("[" in text or "{{" in text)
    return Candidate.of_case(case, text, facts.fillings(Text.of(text).words) if may_fill else {})


def _drafts_alone(sampler: Sampler, count: int) -> tuple[list[Sample], list[Sample]]:
    """The candidates, with the default reply first, and the references."""
    wanted, references = _WITHOUT_CASES
    drafts, samples = [sampler.default()], sampler.samples([1.0] * references)
    if count > 1:
        drafts += sampler.samples([_CANDIDATE_TEMPERATURE] * wanted)
        drafts += sampler.openings(max(wanted, 4 * count))
    return drafts, samples


def _drafts_beside_cases(
    sampler: Sampler, usual_length: int, sample: bool
) -> tuple[list[Sample], list[Sample]]:
    """The same, but few enough to decode in one batch."""
    wanted, references = _WITH_CASES if sample else (0, 0)
    temperatures = [GREEDY, *[_CANDIDATE_TEMPERATURE] * wanted, *[1.0] * references]
    drafts = sampler.samples(temperatures, usual_length + _SPARE_WORDS)
    return drafts[: 1 + wanted], drafts[1 + wanted :]


def _is_whole(text: str) -> bool:
    return any(map(str.isalnum, text)) and Blank.OMITTED.strip() not in text


def _usual_length(replies: Sequence[str], weights: Sequence[float]) -> int:
    """In words. One sample that rambles on would make every other wait for it."""
    lengths = [len(Text.of(reply).words) for reply in replies[:32]]
    return int(
        np.quantile(
            lengths, _USUAL_SHARE, weights=np.add(weights[:32], 1e-9), method="inverted_cdf"
        )
    )


def _written(draft: Sample, likeliest: Sample) -> Candidate:
    return Candidate(
        draft.reply.template, draft.reply, exp(min(0, draft.log_prob - likeliest.log_prob))
    )


def _filled(pool: Pool, filler: Filler) -> Pool:
    """Only the most promising past replies are worth the time before the choice is made."""
    places = [n for n, c in enumerate(pool.candidates) if c.case and filler.may_fill(c.text)]
    if not places:
        return pool
    promise = matmul(pool.overlaps, pool.reference_weights(0.5))
    return replace(
        pool,
        candidates=with_fillings(
            pool.candidates, sorted(places, key=lambda n: -promise[n])[:_FILLED], filler
        ),
    )


def with_fillings(
    candidates: Sequence[Candidate], places: Sequence[int], filler: Filler
) -> list[Candidate]:
    """The candidates, with the blanks filled in any past replies at these `places`."""
    filled = list(candidates)
    cases = {
        n: case for n in places if (case := filled[n].case) and filler.may_fill(filled[n].text)
    }
    found = filler.fillings([Text.of(filled[n].part) for n in cases])
    for (n, case), fillings in zip(cases.items(), found, strict=True):
        candidate = Candidate.of_case(case, filled[n].part, {**fillings, **filled[n].fillings})
        filled[n] = replace(candidate, draft=filled[n].draft)
    return filled


def _credited(pool: Pool) -> Pool:
    """A draft that only repeats a past reply is that reply."""
    past = {candidate.text: candidate for candidate in pool.candidates if candidate.case}
    for n, candidate in enumerate(pool.candidates):
        if candidate.draft and (same := past.get(candidate.text)):
            pool.candidates[n] = replace(same, draft=candidate.draft)
    return pool
