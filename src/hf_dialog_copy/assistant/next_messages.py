"""What the agent went on to say in each of the nearest cases, and the messages to be made of it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..dialogue import Example
from ..retrieval import CaseBank
from ..retrieval.gaps import leads_into, may_end
from ..retrieval.ranking import Neighbours, as_stored
from ..retrieval.sentences import Matches, Message, Sentences, length_of, may_skip, words_of
from ..text.sentences import split_sentences

_STARTS = 3  # sentences of a message, at which a suggestion may start
# In words. So short a start, such as "Hi there.", only leads into the rest of its line, and a lone
# "Yes." into the next.
_LEAD_IN, _SIGNATURE = 4, 1
# Of the cases, that go on from what the agent has written. A stray one or two would get all the
# weight, and look certain.
_LEAST_SHARE = 0.15


class NextMessage(NamedTuple):
    case: Example
    text: str  # empty if the agent waited for the customer
    weight: float

    @property
    def sentences(self) -> Message:
        return split_sentences(self.text)


def next_messages(near: Neighbours, sent: str, typed: str) -> list[NextMessage]:
    """Those that follow whatever has been `sent`, and begin with whatever has been `typed`."""
    runs = [_messages_from(near.bank, number) for number in near.numbers]
    found = [NextMessage(*run[0], w) for run, w in zip(runs, near.weights.tolist(), strict=True)]
    if not (sent or typed):
        return found
    if sent:
        found = list(_after(as_stored(sent, near.bank), runs, near))
    found = [message for message in found if message.text.startswith(typed)]
    total = sum(message.weight for message in found)
    return [m._replace(weight=m.weight / total) for m in found] if total >= _LEAST_SHARE else []


def _messages_from(bank: CaseBank, number: int) -> list[tuple[Example, str]]:
    """All until the customer wrote again. Each that came as feedback is a case of its own."""
    case = bank.edited_case(number)
    first, *others = case.reply.messages()
    messages = [(case, first)]
    for text in others:
        last = messages[-1][1]
        if leads_into(last, text):
            messages[-1] = case, f"{last}\n{text}"
        else:
            messages.append((case, text))
    later = bank.cases[number + 1 : number + 2]
    if (
        later
        and later[0].dialogue is bank.cases[number].dialogue
        and later[0].position == case.position + 1
    ):
        return messages + _messages_from(bank, number + 1)
    return messages


def _after(
    sent: str, runs: Sequence[list[tuple[Example, str]]], near: Neighbours
) -> Iterator[NextMessage]:
    """In each case, what follows the sentence that is most like the last one `sent`."""
    last = [sentence for sentence in split_sentences(sent) if words_of(sentence)][-1:]
    texts = [[text for _, text in run] for run in runs]
    sentences = [[s for text in its for s in split_sentences(text)] for its in texts]
    matches = Matches([last or [sent]], Sentences.of(sentences), near.bank.usage.idf)
    for n in np.flatnonzero(matches.degrees[0]).tolist():
        rest, before = [], 0
        for case, text in runs[n]:
            parts = split_sentences(text)
            *starts, before = accumulate((len(words_of(part)) for part in parts), initial=before)
            later = (
                p for p, start in zip(parts, starts, strict=True) if start > matches.offsets[0, n]
            )
            rest += [(case, its)] if (its := "".join(later)) else []
        case, text = rest[0] if rest else (runs[n][0][0], "")
        yield NextMessage(case, text, float(near.weights[n] * matches.degrees[0, n]))


def openings(text: str, bank: CaseBank) -> Iterator[Message]:
    """Each run of a message's shared sentences that could be sent alone."""
    sentences = split_sentences(text)
    before = list(accumulate((len(words_of(sentence)) for sentence in sentences), initial=0))
    for start in range(min(_STARTS, len(sentences))):
        places = bank.shared.offered(text, start)
        if places[:1] != [start] or (start and not may_end(sentences, start - 1)):
            continue
        for count, place in enumerate(places, 1):
            message = tuple(sentences[n] for n in places[:count])
            if len(set(map(words_of, message))) < count:  # it was sent twice by mistake
                break
            is_all = before[-1] - before[place + 1] <= _SIGNATURE
            lead_in = 0 if is_all else 1 if "\n" in message[-1] else _LEAD_IN
            length = length_of(message)
            is_whole = may_end(sentences, place) and length > lead_in
            if is_whole and may_skip(before[place + 1] - length, length):
                yield message
