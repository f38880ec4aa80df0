"""Conversations to start from, out of the model's own case bank."""

import random

from ..dialogue import Example
from ..inputs import Chat, as_chat
from ..modeling import DialogModel
from ..text import Blank

_CONSIDERED, _MAX_TURNS = 2000, 5


def example_chats(model: DialogModel, count: int = 3) -> list[Chat]:
    """Short ones of different lengths, without blanks where the bank has such."""
    cases = model.current_bank().cases
    considered = random.Random(0).sample(cases, min(len(cases), _CONSIDERED))
    chosen: dict[str, Example] = {}
    for turns in range(1, 2 * count, 2):
        left = [case for case in considered if _last_text(case) not in chosen]
        if left:
            best = min(left, key=lambda case: _flaws(case, turns))
            chosen[_last_text(best)] = best
    return [as_chat(case.context(_MAX_TURNS), model.config) for case in chosen.values()]


def _last_text(case: Example) -> str:
    return case.context(1)[0].content


def _flaws(case: Example, turns: int) -> tuple[bool, bool, int]:
    text = "".join(turn.content for turn in case.context(_MAX_TURNS))
    has_blank = any(blank in text for blank in Blank.TEXTS)
    return has_blank, not 25 <= len(_last_text(case)) <= 60, abs(case.position - turns)
