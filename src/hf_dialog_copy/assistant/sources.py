"""The conversation and its cases as a person is shown them, and where each word stands in them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..configuration import DialogConfig
from ..configuration.base import MAX_CASE_WORDS
from ..dialogue import TOOL, Example, Turn
from ..dialogue.turns import runs_of
from ..inputs import Chat, EncodedPrompt, as_chat, spoken_in
from ..inputs.truncation import spans_read
from ..text.cleaning import content_text, typed_offsets
from ..text.sentences import split_sentences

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


def case_shown(case: Example, config: DialogConfig, turns: int | None = None) -> Case:
    """With that many `turns` before its reply."""
    shown = case.turns(turns or max(_TURNS_SHOWN, config.case_turns))
    return turns_shown(case.dialogue.id, shown, config)


def turns_shown(its_id: str, turns: Sequence[Turn], config: DialogConfig) -> Case:
    """Without what is left of their records."""
    return Case(its_id, as_chat([turn._replace(records=()) for turn in turns], config))


def part_to_whole(part: str, whole: str) -> Callable[[Place], Place]:
    """Moves a place from some of a reply's sentences to the whole reply."""
    starts, shifts, start, found = [], [], 0, 0
    for sentence in split_sentences(part) if part != whole else [part]:
        found = whole.find(sentence.rstrip(), found)
        starts.append(start)
        shifts.append(found - start)
        start, found = start + len(sentence), found + len(sentence.rstrip())

    def moved(place: Place) -> Place:
        shift = shifts[bisect_right(starts, place.start) - 1]
        return replace(place, start=place.start + shift, end=place.end + shift)

    return moved


def places_in_case(
    case: Case, number: int, turns: int, part: str, config: DialogConfig
) -> list[Place | None]:
    """Where each word of its last `turns` stands, if that `part` of its reply was read.

    A turn's end is a word too, with no place.
    """
    limit = MAX_CASE_WORDS if config.aligned_copy else config.max_turn_words
    places, last = list[Place | None](), len(case.messages) - 1
    for index, message in list(enumerate(case.messages))[-turns:]:
        read = part if index == last else message["content"]
        in_whole = part_to_whole(read, message["content"])
        places += *(in_whole(Place(number, index, *s)) for s in spans_read(read, limit)), None
    return places


def places_in_chat(chat: Chat, prompt: EncodedPrompt, config: DialogConfig) -> list[Place | None]:
    """The same for each word of the encoded context."""
    limit, spoken = config.max_turn_words, spoken_in(chat, config)
    numbers, places = list(spoken), list[Place | None]()
    runs = [[numbers[n] for n in run] for run in runs_of(list(spoken.values()))] or [[]]
    runs = runs[:-1] if prompt.prompt.sender.sent else runs
    read = iter(runs[-len(prompt.spoken) :])
    for turn in prompt.context:
        if turn.features:  # a record, whose words name their fields themselves
            places += [None] * len(turn.ids)
        else:
            said = [number for number in next(read) if spoken[number].role != TOOL]
            places += *_in_turn(chat, said, spoken, limit), None
    return places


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
