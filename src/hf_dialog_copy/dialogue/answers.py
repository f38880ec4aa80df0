from collections.abc import Sequence
from typing import NamedTuple


class Answer(NamedTuple):
    """An approved answer. A macro has no questions, and may have a title or shortcut."""

    id: str
    text: str
    questions: tuple[str, ...] = ()
    title: str = ""


def superseded(old: Sequence[Answer], new: Sequence[Answer]) -> list[Answer]:
    """The `new` answers, after those of the `old` that they leave standing.

    An old answer goes if a new one has its id, title or text, or if it loses its last question.
    """
    ids, titles = {a.id for a in new}, {_key(a.title) for a in new} - {""}
    asked, by_text = {_key(q) for a in new for q in a.questions}, {a.text: a for a in new}
    kept = []
    for answer in old:
        questions = tuple(q for q in answer.questions if _key(q) not in asked)
        if again := by_text.get(answer.text):  # more ways to ask for the same
            by_text[answer.text] = again._replace(questions=questions + again.questions)
        elif (
            answer.id not in ids
            and _key(answer.title) not in titles
            and (questions or not answer.questions)
        ):
            kept.append(answer._replace(questions=questions))
    return [*kept, *by_text.values()]


def _key(text: str) -> str:
    return " ".join(text.casefold().split())
