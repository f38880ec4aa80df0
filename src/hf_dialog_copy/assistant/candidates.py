"""The messages to choose among, and the references that stand for the agent's true one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from ..dialogue import Example
from ..inputs import Reply
from ..inputs.facts import Facts
from ..retrieval import CaseBank
from ..retrieval.ranking import as_stored
from ..retrieval.sentences import Matches, Message, Sentences, length_of, words_of
from ..text import Blank, Span, Text
from ..text.records import Field
from ..text.sentences import split_sentences
from .filling import Filler, Filling
from .next_messages import NextMessage, openings
from .sampling import GREEDY, Sampler

Kind = Literal["approved", "past", "written"]
Key = tuple[tuple[int, ...], ...]

_MESSAGES, _SHORTLIST = 60, 24  # that candidates are made of, and of those that are scored
_GOES_ON = 0.5  # the least chance of a further sentence, for a message to take it in
_DRAFTS, _DRAFT_TEMPERATURE, _REFERENCES = 16, 0.6, 24
_SPARE_WORDS = 24


@dataclass(frozen=True)
class Candidate:
    sentences: Message  # with blanks, as a case would have them
    draft: Reply | None = None  # if the model wrote it
    case: Example | None = None  # if a person did
    # What goes in a past reply's blanks: a record's field, or a detail of the conversation.
    fillings: Mapping[int, Field | Filling] = field(default_factory=dict)

    @property
    def part(self) -> str:
        return "".join(self.sentences).strip()

    @property
    def text(self) -> str:
        if self.draft:
            return self.draft.template
        spans = [Span(n, n + 1, f" {self.fillings[n].value}") for n in sorted(self.fillings)]
        return Text.of(self.part).blanked(spans) if spans else self.part

    @property
    def kind(self) -> Kind:
        return "past" if self.case else "written"

    def goes_on_from(self, other: "Candidate") -> bool:
        own, its = _key(self.sentences), _key(other.sentences)
        return len(own) > len(its) and own[: len(its)] == its


class References(NamedTuple):
    sentences: Sentences
    weights: np.ndarray  # [R] that add up to 1 at most

    @classmethod
    def of(cls, found: Sequence[NextMessage]) -> "References":
        weights = np.array([message.weight for message in found], np.float32)
        return cls(Sentences.of([message.sentences for message in found]), weights)

    def votes(self, candidates: Iterable[Candidate], bank: CaseBank) -> np.ndarray:
        """[M, R] the weight of each reference that begins as a candidate does."""
        messages = [candidate.sentences for candidate in candidates]
        return Matches(messages, self.sentences, bank.usage.idf).at_start() * self.weights


def past_candidates(
    found: Sequence[NextMessage], references: References, bank: CaseBank, facts: Facts, typed: str
) -> list[Candidate]:
    """The likeliest openings of the cases' messages, each as far as it is likely to go on."""
    forms: dict[Key, dict[str, list[Candidate]]] = defaultdict(dict)
    for text, cases in _by_text(found).items():
        for message in openings(text, bank):
            uses = [Candidate(message, case=case) for case in cases]
            forms[_key(message)].setdefault(uses[0].part, []).extend(uses)
    commonest = {key: _best_form(its.values(), facts) for key, its in forms.items()}
    begun = typed.rstrip()
    by_key = {k: c for k, c in commonest.items() if c.text.startswith(typed) and c.text != begun}
    if not by_key:
        return []

    shares = references.votes(by_key.values(), bank).sum(1)
    support = dict(zip(by_key, shares.tolist(), strict=True))

    def goes_on(key: Key) -> bool:
        return all(support[key] >= _GOES_ON * support.get(key[:n], 0) for n in range(len(key)))

    kept = sorted(filter(goes_on, by_key), key=lambda key: -worth(support[key], by_key[key]))
    return [by_key[key] for key in kept[:_SHORTLIST]]


def _by_text(found: Sequence[NextMessage]) -> dict[str, list[Example]]:
    """The cases of each of the first different messages."""
    cases = defaultdict(list)
    for message in found:
        cases[message.text].append(message.case)
    return dict(islice(cases.items(), _MESSAGES))


def worth(chance: float, candidate: Candidate) -> float:
    """A longer message saves more typing, but takes longer to check."""
    return chance * length_of(candidate.sentences) ** 0.5


def _best_form(forms: Iterable[list[Candidate]], facts: Facts) -> Candidate:
    """The commonest of those that leave the fewest blanks to fill."""
    found = (_with_facts(uses[0], facts) for uses in sorted(forms, key=len, reverse=True))
    return min(
        found, key=lambda form: form.part.count("[") + form.part.count("{{") - len(form.fillings)
    )


def _with_facts(candidate: Candidate, facts: Facts) -> Candidate:
    if not (facts and ("[" in candidate.part or "{{" in candidate.part)):
        return candidate
    return replace(candidate, fillings=facts.fillings(Text.of(candidate.part).words))


def likeliest_draft(
    sampler: Sampler, bank: CaseBank, found: Sequence[NextMessage]
) -> list[Candidate]:
    """If it is whole. It may be little longer than the cases' messages, so that it is quick."""
    longest = np.quantile([len(Text.of(message.text).words) for message in found[:32]], 0.8)
    return _whole(sampler.samples([GREEDY], int(longest) + _SPARE_WORDS), bank)


def drafts_alone(sampler: Sampler, bank: CaseBank, count: int) -> list[Candidate]:
    """The reply under the model's generation config, and then any others."""
    others = []
    if count > 1:
        others += sampler.samples([_DRAFT_TEMPERATURE] * _DRAFTS)
        others += sampler.openings(max(_DRAFTS, 4 * count))
    return [_written(sampler.default(), bank), *_whole(others, bank)]


def sampled_references(sampler: Sampler, bank: CaseBank) -> References:
    samples = [_written(sample, bank).sentences for sample in sampler.samples([1.0] * _REFERENCES)]
    return References(Sentences.of(samples), np.full(_REFERENCES, 1 / _REFERENCES))


def _whole(drafts: Sequence[Reply], bank: CaseBank) -> list[Candidate]:
    return [
        _written(draft, bank)
        for draft in drafts
        if not draft.is_cut
        and any(map(str.isalnum, draft.text))
        and Blank.OMITTED.strip() not in draft.text
    ]


def _written(draft: Reply, bank: CaseBank) -> Candidate:
    text = as_stored(draft.encoded.facts.template_of(draft.template), bank)
    return Candidate(split_sentences(text), draft)


def credited(drafts: Sequence[Candidate], past: Sequence[Candidate]) -> list[Candidate]:
    """The drafts and then the past replies. A draft that repeats one of those is that reply."""
    by_text = {candidate.text: candidate for candidate in past}
    first = [replace(by_text.pop(c.text, c), draft=c.draft) for c in drafts]
    return [*first, *by_text.values()]


def is_fragment(draft: Candidate, found: Sequence[NextMessage], bank: CaseBank) -> bool:
    """Whether it is only a part of the cases' messages that could not be offered alone."""
    key, texts = _key(draft.sentences), _by_text(found)
    is_theirs = {words_of(s) for text in texts for s in split_sentences(text)}.issuperset(key)
    return is_theirs and all(_key(its) != key for text in texts for its in openings(text, bank))


def _key(message: Message) -> Key:
    """The same in any case and punctuation."""
    return tuple(map(words_of, message))


def filled(candidates: Sequence[Candidate], filler: Filler) -> list[Candidate]:
    """With this conversation's details in the blanks of any past replies."""
    texts = {
        n: Text.of(c.part) for n, c in enumerate(candidates) if c.case and filler.may_fill(c.text)
    }
    found = dict(zip(texts, filler.fillings(list(texts.values())), strict=True))
    return [
        replace(c, fillings={**found.get(n, {}), **c.fillings}) for n, c in enumerate(candidates)
    ]
