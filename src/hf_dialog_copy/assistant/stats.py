"""What a folder's feedback says of the suggestions, and which answers they lack."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..store import Transaction
from ..store.schema import EVENTS
from ..text.similarity import overlaps

_QUESTIONS_COMPARED, _QUESTIONS_SHOWN, _ALIKE = 2000, 10, 0.5


@dataclass
class Stats:
    replies: int
    accepted: float  # these four are percentages
    edited: float
    ignored: float
    typing_saved: float
    unanswered: list[dict[str, Any]]  # each with a blanked `question` and its `count`


def stats_of(db: Transaction) -> Stats:
    standing = {row.key: row.data for row in db.rows(EVENTS) if not row.data.get("is_taken_back")}
    events = list(standing.values())
    outcomes = Counter(event["outcome"] for event in events)
    saved, characters = (sum(event[key] for event in events) for key in ("saved", "characters"))
    unanswered = {
        key for key, event in standing.items() if not (event["was_reliable"] or event.get("answer"))
    }
    return Stats(
        len(events),
        _share(outcomes["accepted"], len(events)),
        _share(outcomes["edited"], len(events)),
        _share(outcomes["ignored"], len(events)),
        _share(saved, characters),
        _commonest(_questions(db, unanswered)),
    )


def _share(part: int, whole: int) -> float:
    return round(100 * part / max(1, whole), 1)


def _questions(db: Transaction, events: set[str]) -> Counter[str]:
    """They are read from the conversations, so that erasing one erases its questions too."""
    entries = sorted(db.entries(f"reply {key}" for key in events), key=lambda entry: entry.key)
    asked = (
        entry.dialogue.turns[reply.position - 1].content
        for entry in entries
        for reply in entry.replies
        if reply.key in events
        and entry.dialogue.turns[reply.position - 1].role != db.model.roles[0]
    )
    return Counter(" ".join(question.split()) for question in asked)


def _commonest(questions: Counter[str]) -> list[dict[str, Any]]:
    """Each stands for the rarer ones that are worded much like it."""
    texts = [text for text, _ in questions.most_common(_QUESTIONS_COMPARED)]
    counts: Counter[int] = Counter()
    for n, likeness in enumerate(overlaps(texts) if texts else ()):
        counts[next((m for m in counts if likeness[m] >= _ALIKE), n)] += questions[texts[n]]
    return [{"question": texts[n], "count": c} for n, c in counts.most_common(_QUESTIONS_SHOWN)]
