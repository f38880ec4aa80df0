"""The API's own routes: parse, call the library, answer."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, HTTPException

from ..assistant import Case, Completion
from ..assistant.sources import turns_shown
from ..cases import list_answers
from ..feedback import record_feedback
from ..inputs import read_chat, with_facts
from . import schemas, work
from .desk import Conversation, Desk
from .drafter import Drafter
from .examples import example_chats
from .lanes import Lanes
from .metrics import Metrics

_QUICK_CHARACTERS = 8000


def drafting_routes(desk: Desk, drafter: Drafter, lanes: Lanes, metrics: Metrics) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["drafting"])

    def conversation_in(request: schemas.Conversation) -> Conversation:
        turns = with_facts(read_chat(request.chat, desk.model.config), request.facts)
        return request.act, tuple(turns)

    @router.post("/suggest", response_model=schemas.Suggestions, response_model_exclude_unset=True)
    async def suggestions(request: schemas.SuggestRequest) -> Any:
        """Several whole replies, the best first."""
        found = await lanes.drafts.run(
            lambda: asdict(drafter.call(work.suggestions, request, request.count, request.typed))
        )
        if not request.sources:
            del found["cases"]
            for suggestion in found["suggestions"]:
                del suggestion["words"]
        return found

    @router.post("/complete")
    async def completion(request: schemas.CompleteRequest) -> Completion:
        """What goes straight after the typed text, or nothing. Call it at every keystroke."""

        def if_quick() -> Completion | None:
            if sum(len(str(m.content)) for m in request.messages) > _QUICK_CHARACTERS:
                return None
            conversation = conversation_in(request)
            return (
                desk.complete(conversation, request.typed) if desk.has_read(conversation) else None
            )

        # Reading a conversation takes as long as dozens of other agents' keystrokes.
        return await lanes.keystrokes.run(if_quick) or await lanes.openings.run(
            lambda: desk.complete(conversation_in(request), request.typed)
        )

    @router.post("/feedback")
    async def feedback(request: schemas.FeedbackRequest) -> schemas.Feedback:
        """Record what was offered and sent. The reply is blanked, and offered from now on."""
        offered = [schemas.Offered(reply=o) if isinstance(o, str) else o for o in request.offered]

        def record() -> str:
            was_reliable = any(offer.is_reliable for offer in offered)
            if not was_reliable and any(offer.is_reliable is None for offer in offered):
                # The caller kept only the texts, so the model is asked again.
                was_reliable = drafter.call(work.suggestions, request, 1).suggestions[0].is_reliable
            outcome = record_feedback(
                desk.model,
                desk.own_folder(),
                request.chat,
                [offer.reply for offer in offered],
                request.sent,
                was_reliable=was_reliable,
                facts=request.facts,
                customer=request.customer,
                completed=request.completed,
                its_id=request.id,
            )
            desk.forget(conversation_in(request))
            return outcome.name

        outcome = await lanes.feedback.run(record)
        metrics.feedback.labels(outcome).inc()
        return schemas.Feedback(outcome=outcome)

    return router


def bank_routes(desk: Desk, drafter: Drafter, lanes: Lanes) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["cases"])

    @router.get("/info")
    def info() -> dict[str, Any]:
        """What the page needs to know of the model."""
        model = desk.model
        return {
            "model": model.config.model_type,
            "cases": len(model.current_bank()),
            "acts": model.config.acts,
            "examples": example_chats(model),
            "max_characters": schemas.MAX_CHARACTERS,
            "max_reply_characters": schemas.MAX_TYPED_CHARACTERS,
        }

    @router.get("/case")
    def case(id: str) -> Case:
        """A past conversation in full, as it is stored."""
        model = desk.model
        for dialogue in model.current_bank().dialogues:
            if dialogue.id == id:
                return turns_shown(id, dialogue.turns, model.config)
        raise HTTPException(404, "The bank has no such conversation.")

    @router.get("/answers", responses={200: {"model": list[schemas.Answer]}})
    def answers() -> Any:
        """The approved answers."""
        return [answer._asdict() for answer in list_answers(desk.model)]

    @router.post("/answers", status_code=204)
    async def approve(answer: schemas.Answer) -> None:
        """Add an approved answer, or replace the one with this id. It is stored as written."""
        await lanes.edits.run(lambda: drafter.call(work.approve, answer))

    @router.delete("/answers", status_code=204)
    async def withdraw(id: str) -> None:
        """Delete an approved answer."""
        await lanes.edits.run(lambda: drafter.call(work.withdraw, id))

    return router
