"""What a folder's feedback says of the suggestions, and which answers they lack."""

import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..modeling import model_type_of
from ..modeling.saving.commits import read_whole
from ..retrieval.entries import entry_of
from ..retrieval.pending import pending_names, read_pending
from ..retrieval.storage import BANK_FOLDER, read_entries, read_manifest
from ..text.similarity import overlaps
from .recording import LOG

_QUESTIONS_COMPARED, _QUESTIONS_SHOWN, _ALIKE = 2000, 10, 0.5


@dataclass
class Stats:
    replies: int
    accepted: float  # these four are percentages
    edited: float
    ignored: float
    typing_saved: float
    unanswered: list[dict[str, Any]]  # each with a blanked `question` and its `count`


def feedback_stats(folder: str | os.PathLike[str]) -> Stats:
    model_type_of(os.fspath(folder))  # to refuse a folder that holds no model
    events = _events(Path(folder, LOG))
    outcomes = Counter(event["outcome"] for event in events)
    saved, characters = (sum(event[key] for event in events) for key in ("saved", "characters"))
    unanswered = {event["case"] for event in events if not event["was_reliable"]}
    return Stats(
        len(events),
        _share(outcomes["accepted"], len(events)),
        _share(outcomes["edited"], len(events)),
        _share(outcomes["ignored"], len(events)),
        _share(saved, characters),
        _commonest(read_whole(Path(folder), lambda: _questions(Path(folder), unanswered))),
    )


def _share(part: int, whole: int) -> float:
    return round(100 * part / max(1, whole), 1)


def _events(log: Path) -> list[dict[str, Any]]:
    events: dict[str, dict[str, Any]] = {}
    for line in log.read_bytes().splitlines() if log.exists() else ():
        with suppress(ValueError):  # a crash cut it short, before it was acknowledged
            event = json.loads(line)
            events.setdefault(event["case"], event)
    return list(events.values())


def _questions(folder: Path, cases: set[str]) -> Counter[str]:
    """They are read from the bank, so that removing a case removes its question too."""
    bank = folder / BANK_FOLDER
    entries = [*map(entry_of, read_pending(bank, pending_names(bank)))]
    entries += read_entries(bank, read_manifest(bank)) if cases else []
    dialogues = {entry.dialogue.id: entry.dialogue for entry in entries}
    asked = (dialogues[case].turns[-2].content for case in sorted(cases & dialogues.keys()))
    return Counter(" ".join(question.split()) for question in asked)


def _commonest(questions: Counter[str]) -> list[dict[str, Any]]:
    """Each stands for the rarer ones that are worded much like it."""
    texts = [text for text, _ in questions.most_common(_QUESTIONS_COMPARED)]
    counts: Counter[int] = Counter()
    for n, likeness in enumerate(overlaps(texts) if texts else ()):
        counts[next((m for m in counts if likeness[m] >= _ALIKE), n)] += questions[texts[n]]
    return [{"question": texts[n], "count": c} for n, c in counts.most_common(_QUESTIONS_SHOWN)]
