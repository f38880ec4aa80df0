"""The conversation and its cases as a person is shown them, and where each word stands in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from ..configuration import DialogConfig
from ..dialogue import Turn
from ..inputs import Chat, EncodedPrompt, as_chat, spoken_in
from ..inputs.truncation import spans_read
from ..text.cleaning import content_text, typed_offsets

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


def cases_shown(prompt: EncodedPrompt, config: DialogConfig) -> list[Case]:
    shown = max(_TURNS_SHOWN, config.case_turns)
    return [Case(case.dialogue.id, as_chat(case.turns(shown), config)) for case in prompt.retrieved]


def places_in(chat: Chat, prompt: EncodedPrompt, config: DialogConfig) -> list[list[Place | None]]:
    """Where each word of the encoded context stands, and each word of its cases.

    The end of a turn is a word too, which has no place.
    """
    limit, spoken = config.max_turn_words, spoken_in(chat, config)
    in_cases: list[Place | None] = []
    for number, case in enumerate(cases_shown(prompt, config)):
        for index, message in list(enumerate(case.messages))[-len(prompt.cases[number]) :]:
            in_cases += [Place(number, index, *s) for s in spans_read(message["content"], limit)]
            in_cases.append(None)
    runs = [list(run) for _, run in groupby(spoken, lambda number: spoken[number].role)]
    read = runs[-len(prompt.context) :] or [[]]
    return [[p for run in read for p in (*_in_turn(chat, run, spoken, limit), None)], in_cases]


def _in_turn(chat: Chat, run: list[int], spoken: dict[int, Turn], limit: int) -> Iterator[Place]:
    """The messages of a `run` are read as one turn, in plain text and a line each."""
    texts = [spoken[number].content for number in run]
    typed = [typed_offsets(content_text(chat[number]["content"])) for number in run]
    n, offset = 0, 0
    for start, end in spans_read("\n".join(texts), limit):
        while start > offset + len(texts[n]):
            n, offset = n + 1, offset + len(texts[n]) + 1
        first, last = (typed[n][min(at - offset, len(texts[n]))] for at in (start, end))
        yield Place(None, run[n], first, last)
