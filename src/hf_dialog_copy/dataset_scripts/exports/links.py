"""Threads from messages that name what they answer, as tweets and mails do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...dialogue import ASSISTANT, USER
from ..options import Notes
from .items import Message

_MAX_CONTEXT = 20  # messages that a branch takes along


@dataclass
class _Thread:
    id: str
    messages: list[Message] = field(default_factory=list)
    repeated: int = 0
    is_branch: bool = False
    runs: list[int] = field(default_factory=list)  # where each run of one side's messages starts

    def add(self, message: Message) -> None:
        if not self.messages or self.messages[-1].author.role != message.author.role:
            self.runs.append(len(self.messages))
        self.messages.append(message)

    def goes_on_with(self, message: Message, parent: int) -> bool:
        """It answers the last turn, or is one more part of it."""
        is_same_author = self.messages[-1].author == message.author
        return parent >= self.runs[-2 if is_same_author and len(self.runs) > 1 else -1]


def linked_threads(
    messages: Sequence[Message], notes: Notes
) -> Iterator[tuple[str, list[Message], int]]:
    """Each thread's id, its messages, and how many of those it repeats from the one it left.

    Where several people answer one message, the thread branches, so that every reply follows
    what it answers. A branch in which nobody is answered is left out.
    """
    threads: list[_Thread] = []
    places: dict[str, tuple[_Thread, int]] = {}
    for message, parent_id in _parents_first(messages):
        found = places.get(parent_id)
        if message.dropped:
            places |= {message.id: found} if found else {}
            continue
        thread, parent = found or (_Thread(message.id), -1)
        if not found:
            threads.append(thread)
        elif _is_newcomer(message, thread, parent):
            is_agents = thread.messages[parent].author.role != USER
            threads.append(
                thread := _branch(message.id, thread.messages[parent : parent + is_agents])
            )
        elif not thread.goes_on_with(message, parent):
            start = max(0, parent + 1 - _MAX_CONTEXT)
            threads.append(thread := _branch(thread.id, thread.messages[start : parent + 1]))
        places[message.id] = thread, len(thread.messages)
        thread.add(message)
    for thread in threads:
        new = thread.messages[thread.repeated :]
        if thread.is_branch and all(message.author.role == USER for message in new):
            notes["messages dropped: side branches that nobody answered"] += len(new)
        else:
            yield thread.id, thread.messages, thread.repeated


def _is_newcomer(message: Message, thread: _Thread, parent: int) -> bool:
    """Another customer must not be taken for the first one."""
    near = thread.messages[max(0, parent - _MAX_CONTEXT) : parent + 1]
    customers = {m.author for m in near if m.author.role != ASSISTANT}
    return message.author.role == USER and bool(customers) and message.author not in customers


def _branch(its_id: str, context: Sequence[Message]) -> _Thread:
    thread = _Thread(its_id, repeated=len(context), is_branch=True)
    for message in context:
        thread.add(message)
    return thread


def _parents_first(messages: Sequence[Message]) -> Iterator[tuple[Message, str]]:
    """In their order, except where a wrong clock puts a reply before what it answers."""
    by_id, done = {message.id: message for message in messages}, set[int]()
    for message in messages:
        line = []
        current: Message | None = message
        while current and id(current) not in done:
            done.add(id(current))
            parent = next((its for its in current.parents if its in by_id), "")
            line.append((current, parent))
            current = by_id.get(parent) if parent else None
        yield from reversed(line)
