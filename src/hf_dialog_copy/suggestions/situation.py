"""A chat and its similar cases: as a model reads them, and as a person is shown them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from ..batching import encode_row
from ..dialogue import Turn
from ..generation import Chat, as_chat, read_chat, spoken_in
from ..generation.prompt import Prompt
from ..generation.spelling import checked_words
from ..messages import content_text
from ..modeling import DialogModel
from ..reading import spans_read
from ..words import typed_offsets

_TURNS_SHOWN = 2  # of a case, before its reply


@dataclass
class Case:
    id: str
    messages: Chat  # the last is its reply


@dataclass
class Place:
    """A copied word is `messages[turn]["content"][start:end]`, of the chat or of one case."""

    case: int | None
    turn: int
    start: int
    end: int


class Situation:
    def __init__(self, model: DialogModel, chat: Chat) -> None:
        self.config = config = model.config
        self.chat = [{"role": m["role"], "content": content_text(m.get("content"))} for m in chat]
        self.model = model
        self.turns = turns = read_chat(self.chat, config)
        [found] = model.current_bank().search([turns], config.num_cases)
        shown = max(_TURNS_SHOWN, config.case_turns)
        self.cases = [Case(case.dialogue.id, as_chat(case.turns(shown), config)) for case in found]
        self._case_turns = [case.turns(config.case_turns) for case in found]
        self.row = encode_row(turns, self._case_turns, model.vocabulary, config)

    def words(self, ids: list[int]) -> list[str]:
        """A reply's words, after the last check."""
        return checked_words(ids, self.row.vocabulary, Prompt(self.turns), self.model)

    @cached_property
    def places(self) -> list[list[Place | None]]:
        """Where each word of the row's context stands, and each of its cases. A turn's end is
        a word too, which stands nowhere."""
        limit = self.config.max_turn_words
        in_cases: list[Place | None] = []
        for number, (case, turns) in enumerate(zip(self.cases, self._case_turns, strict=True)):
            for index, turn in enumerate(turns, len(case.messages) - len(turns)):
                in_cases += [Place(number, index, *s) for s in spans_read(turn.content, limit)]
                in_cases.append(None)
        spoken = spoken_in(self.chat, self.config)
        runs = [list(run) for _, run in groupby(spoken, lambda number: spoken[number].role)]
        read = runs[-len(self.row.context) :] or [[]]
        return [[p for run in read for p in (*self._places_in(run, spoken), None)], in_cases]

    def _places_in(self, run: list[int], spoken: dict[int, Turn]) -> Iterator[Place]:
        """The messages of a `run` are read as one turn, in plain text and a line each."""
        texts = [spoken[number].content for number in run]
        typed = [typed_offsets(self.chat[number]["content"]) for number in run]
        n, offset = 0, 0
        for start, end in spans_read("\n".join(texts), self.config.max_turn_words):
            while start > offset + len(texts[n]):
                n, offset = n + 1, offset + len(texts[n]) + 1
            first, last = (typed[n][min(at - offset, len(texts[n]))] for at in (start, end))
            yield Place(None, run[n], first, last)
