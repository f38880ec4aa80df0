"""What the drafting process does. Each takes its desk, and returns what a pipe can carry."""

from ..assistant import Suggestions, suggest
from ..cases import add_answers, list_answers, remove_cases
from ..utils.errors import InputError
from . import schemas
from .desk import Desk


def suggestions(
    desk: Desk, request: schemas.Conversation, count: int, typed: str = ""
) -> Suggestions:
    return suggest(desk.model, request.chat, count, request.act, typed, request.facts)


def approve(desk: Desk, answer: schemas.Answer) -> None:
    desk.edit(lambda model: add_answers(model, [answer.model_dump()], replacing=answer.id))


def withdraw(desk: Desk, its_id: str) -> None:
    if its_id not in (answer.id for answer in list_answers(desk.model)):
        raise InputError("The bank has no such approved answer.")
    desk.edit(lambda model: remove_cases(model, [its_id]))
