"""The API's own routes: parse, call the library, answer."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from ..assistant import Case, Completion, ReplyAssistant
from ..assistant.feedback import Feedback
from . import schemas
from .drafter import Drafter
from .examples import example_chats
from .lanes import Lanes
from .metrics import Metrics

_QUICK_CHARACTERS = 8000
_PASSED_ON = {"facts", "customer", "conversation", "agent", "completed", "id"}


def drafting_routes(
    assistant: ReplyAssistant, drafter: Drafter, lanes: Lanes, metrics: Metrics
) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["drafting"])

    @router.post("/suggest", response_model=schemas.Suggestions, response_model_exclude_unset=True)
    async def suggestions(request: schemas.SuggestRequest) -> Any:
        """Several messages that differ, the best first."""
        found = await lanes.drafts.run(
            lambda: asdict(drafter.suggest(request, request.count, request.typed))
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
            return assistant.complete_if_read(*arguments, **request.options)

        # Reading a conversation takes as long as dozens of other agents' keystrokes.
        arguments = request.chat, request.typed, request.act
        return await lanes.keystrokes.run(if_quick) or await lanes.openings.run(
            lambda: assistant.complete(*arguments, **request.options)
        )

    @router.post("/feedback")
    async def feedback(request: schemas.FeedbackRequest) -> Feedback:
        """Record what was offered and sent. The reply is blanked, and learnt from."""
        offered = [schemas.Offered(reply=o) if isinstance(o, str) else o for o in request.offered]

        def record() -> Feedback:
            was_reliable = any(offer.is_reliable for offer in offered)
            if not was_reliable and any(offer.is_reliable is None for offer in offered):
                # The caller kept only the texts, so the model is asked again.
                asked = schemas.DraftRequest(**request.model_dump(), follow_up=True)
                was_reliable = drafter.suggest(asked, 1).suggestions[0].is_reliable
            return assistant.record_feedback(
                request.chat,
                request.sent,
                offered,
                was_reliable=was_reliable,
                **request.model_dump(include=_PASSED_ON),
            )

        recorded = await lanes.feedback.run(record)
        metrics.feedback.labels(recorded.outcome).inc()
        return recorded

    @router.delete("/feedback", status_code=204)
    async def take_back(id: str) -> None:
        """Take back a sent reply, by the id that its feedback was answered with."""
        await lanes.feedback.run(lambda: assistant.take_back(id))

    return router


def bank_routes(assistant: ReplyAssistant) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["cases"])

    @router.get("/info")
    def info() -> dict[str, Any]:
        """What the page needs to know of the model."""
        model = assistant.model
        return {
            "model": model.config.model_type,
            "cases": assistant.store.status().cases,
            "acts": model.config.acts,
            "examples": example_chats(model),
            "max_characters": schemas.MAX_CHARACTERS,
            "max_reply_characters": schemas.MAX_TYPED_CHARACTERS,
        }

    @router.get("/case")
    def case(id: str) -> Case:
        """A past conversation in full, as it is stored."""
        return assistant.conversation(id)

    @router.get("/answers", responses={200: {"model": list[schemas.StoredAnswer]}})
    def answers() -> Any:
        """The approved answers."""
        return assistant.answers_with_uses()

    return router
