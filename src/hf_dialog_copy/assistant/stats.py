"""What a folder's feedback says of the suggestions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

Event = Mapping[str, Any]


@dataclass
class Outcomes:
    replies: int
    accepted: float  # these four are percentages
    edited: float
    ignored: float
    typing_saved: float


@dataclass
class Stats(Outcomes):
    unanswered: list[dict[str, Any]]  # each with a blanked `question` and its `count`
    by_day: dict[str, Outcomes]  # in this computer's time zone
    by_agent: dict[str, Outcomes]  # "" is for feedback that named none


def stats_of(events: Sequence[Event], unanswered: list[dict[str, Any]]) -> Stats:
    return Stats(
        **asdict(_outcomes(events)),
        unanswered=unanswered,
        by_day=_split(events, lambda event: date.fromtimestamp(event["time"]).isoformat()),
        by_agent=_split(events, lambda event: event.get("agent", "")),
    )


def _split(events: Sequence[Event], name_of: Callable[[Event], str]) -> dict[str, Outcomes]:
    groups = defaultdict(list)
    for event in events:
        groups[name_of(event)].append(event)
    return {name: _outcomes(groups[name]) for name in sorted(groups)}


def _outcomes(events: Sequence[Event]) -> Outcomes:
    counts = Counter(event["outcome"] for event in events)
    saved, characters = (sum(event[key] for event in events) for key in ("saved", "characters"))
    return Outcomes(
        len(events),
        _share(counts["accepted"], len(events)),
        _share(counts["edited"], len(events)),
        _share(counts["ignored"], len(events)),
        _share(saved, characters),
    )


def _share(part: int, whole: int) -> float:
    return round(100 * part / max(1, whole), 1)
