"""Where each word of a suggestion came from. For a draft, the model's gates and attention say."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch.nn.functional import pad

from ..dialogue import ASSISTANT, USER, Answer, Example
from ..generation.cases import distinct_cases
from ..inputs import Chat, Reply
from ..inputs.facts import as_shown
from ..text import Text, is_blank
from ..text.records import Field
from .candidates import Candidate
from .filling import Filling
from .sampling import Sampler
from .sources import Case, Place, case_shown, part_to_whole, places_in_case, places_in_chat

SOURCES = ("generated", "conversation", "case")
RECORD = "record"  # the source of a field's value. It has a share only in such a word
TYPED = "typed"  # the source of a draft's start that the agent typed
_NEAREST_SHOWN = 3


@dataclass
class Word:
    text: str  # with any space before it, so that a reply is its words joined
    shares: dict[str, float]  # of its probability, from each of `SOURCES`
    source: str  # that has the largest share
    place: Place | None  # that the model attended to most, if that source is a copy
    is_blank: bool  # for a person to fill
    field: str | None = None  # of the record that it is from, such as "order.eta"


class Origins:
    """Explains the suggestions for one chat, and gathers the `cases` that they point at."""

    def __init__(self, chat: Chat, sampler: Sampler) -> None:
        self.chat, self.sampler = chat, sampler
        self.prompt, self.config = sampler.prompt, sampler.model.config
        self.cases: list[Case] = []
        shown = _NEAREST_SHOWN if self.config.aligned_copy else None
        near = self.prompt.neighbours  # some have nothing to offer, but an agent may read them
        for case in distinct_cases(near, shown)[0] if near else self.prompt.retrieved[:shown]:
            self._number(case_shown(case, self.config))

    def of_candidate(self, candidate: Candidate) -> list[Word]:
        if candidate.case:
            return self._of_past(candidate.case, candidate.part, candidate.fillings)
        assert candidate.draft
        begun, ending = self.prompt.prompt.begun, self.prompt.prompt.ending
        start = [_wholly(begun, TYPED), _wholly(ending, "generated")]
        return [word for word in start if word.text] + self._of_draft(candidate.draft)

    def of_answer(self, answer: Answer) -> list[Word]:
        questions = [{"role": USER, "content": question} for question in answer.questions[:1]]
        case = Case(answer.id, [*questions, {"role": ASSISTANT, "content": answer.text}])
        text = Text.of(answer.text)
        words = self._quoted(case, answer.text)
        for place, field in self.prompt.facts.fillings(text.words).items():
            words[place] = _from_record(_spaced(field.value, words[place]), field)
        return [word for word in words if word.text]

    def _of_past(
        self, case: Example, part: str, fillings: Mapping[int, Field | Filling]
    ) -> list[Word]:
        text = Text.of(part)
        quoted = self._quoted(case_shown(case, self.config), part)
        words = [replace(word, text=as_shown(word.text)) for word in quoted]
        assert self.prompt.guard
        typed = len(Text.of(self.prompt.prompt.begun.rstrip(" ")).words)
        checked = self.prompt.guard.checked(text.words[typed:], text.words[:typed])
        for place, word in enumerate(checked, typed):
            if word != text.words[place]:
                words[place] = _wholly(_spaced(word, words[place]) if word else "", "generated")
        context = [word for turn in self.prompt.context for word in turn.ids]
        for place, filling in fillings.items():
            if isinstance(filling, Field):
                words[place] = _from_record(_spaced(filling.value, words[place]), filling)
                continue
            detail, first_id = filling
            found = self._in_chat[len(context) - 1 - context[::-1].index(first_id)]
            assert found
            whole = replace(found, end=max(found.end, found.start + len(detail)))
            words[place] = _wholly(_spaced(detail, words[place]), "conversation", whole)
        return [word for word in words if word.text]

    def _quoted(self, case: Case, part: str) -> list[Word]:
        """The words of a `part` of the case's reply, just as they stand."""
        number, turn, end, words = self._number(case), len(case.messages) - 1, 0, []
        in_whole = part_to_whole(part, case.messages[-1]["content"])
        for piece in Text.of(part).shown():
            start, end = end + piece.startswith(" "), end + len(piece)
            words.append(_wholly(piece, "case", in_whole(Place(number, turn, start, end))))
        return words

    def _of_draft(self, reply: Reply) -> list[Word]:
        if not reply.ids:
            return []
        first_ids = self.sampler.first_ids
        ids = torch.cat([first_ids, first_ids.new_tensor([reply.ids])], 1)
        table, positions = self.sampler.model.source_shares(ids, self.sampler.state)
        table = pad(table.double(), (0, len(SOURCES) - table.shape[1])).round(decimals=4)
        words = []
        for step, (text, shares) in enumerate(zip(reply.pieces(), table.tolist(), strict=True)):
            if step in reply.fillings:
                words.append(_from_record(text, reply.fillings[step]))
                continue
            if reply.is_changed[step]:  # the last check wrote it
                shares = [1.0, 0.0, 0.0]
            source = shares.index(max(shares))
            find = (None, self._in_chat.__getitem__, self._in_cases)[source]
            place = find(positions[source - 1][step]) if find else None
            named = dict(zip(SOURCES, shares, strict=True))
            words.append(Word(as_shown(text), named, SOURCES[source], place, is_blank(text)))
        return [word for word in words if word.text]

    @cached_property
    def _in_chat(self) -> list[Place | None]:
        return places_in_chat(self.chat, self.prompt, self.config)

    def _in_cases(self, position: int) -> Place | None:
        """The place of a word that is counted through all the cases that the model read."""
        read = zip(self.prompt.retrieved, self.prompt.cases, self.prompt.case_turns, strict=True)
        for example, passage, turns in read:
            if position < (length := sum(len(turn.ids) for turn in passage)):
                case = case_shown(example, self.config)
                number, part = self._number(case), turns[-1].content
                return places_in_case(case, number, len(passage), part, self.config)[position]
            position -= length
        return None

    def _number(self, case: Case) -> int:
        if case not in self.cases:
            self.cases.append(case)
        return self.cases.index(case)


def _wholly(text: str, source: str, place: Place | None = None) -> Word:
    shares = {name: float(name == source) for name in SOURCES}
    return Word(text, shares, source, place, is_blank(text))


def _from_record(text: str, field: Field) -> Word:
    return Word(text, dict.fromkeys(SOURCES, 0.0) | {RECORD: 1.0}, RECORD, None, False, field.path)


def _spaced(text: str, like: Word) -> str:
    return " " * like.text.startswith(" ") + text.strip()
