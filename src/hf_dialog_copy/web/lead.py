"""The routes for the team's lead. If there is an admin key, each needs it."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request

from ..assistant import ReplyAssistant
from ..assistant.phrases import UnsharedReply
from ..assistant.stats import Stats
from ..retrieval.phrases import Phrase
from . import schemas
from .lanes import Lanes

_CONFLICT: dict[int | str, dict[str, Any]] = {409: {"description": "A conflict"}}


async def _require_lead(request: Request) -> None:
    if not request.state.is_lead:
        raise HTTPException(403, "This needs the admin key.")


async def _editor(
    request: Request, by: Annotated[str, Query(max_length=200, description="The name to log")] = ""
) -> str:
    return by.strip() or f"somebody at {request.client.host if request.client else 'the API'}"


Editor = Annotated[str, Depends(_editor)]
Count = Annotated[int, Query(ge=1)]


def lead_routes(assistant: ReplyAssistant, lanes: Lanes) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["lead"], dependencies=[Depends(_require_lead)])

    @router.post("/answers", status_code=204, responses=_CONFLICT)
    async def approve(answer: schemas.NewAnswer, by: Editor) -> None:
        """Add an approved answer, or replace the one with this id. It is stored as written."""
        record = answer.model_dump(exclude={"replace"})
        await lanes.edits.run(
            lambda: assistant.add_answers([record], replace=answer.replace, by=by)
        )

    @router.delete("/answers", status_code=204, responses=_CONFLICT)
    async def withdraw(by: Editor, id: str, version: int = 0) -> None:
        """Delete an approved answer. With a `version`, only if it has not been changed since."""
        await lanes.edits.run(lambda: assistant.remove_answer(id, version, by=by))

    @router.get("/phrases")
    async def phrases(text: str = "", count: Count = 100) -> list[Phrase]:
        """Those that are offered or, with a `text`, all that hold it. The commonest come first."""
        return (await lanes.reports.run(lambda: assistant.phrases(text)))[:count]

    @router.get("/phrases/rules")
    def rules() -> list[schemas.PhraseRule]:
        """The retired and replaced phrases."""
        return [schemas.PhraseRule(old=old, new=new) for old, new in assistant.phrase_rules()]

    @router.post("/phrases/rules")
    async def put_rule(rule: schemas.PhraseRule, by: Editor) -> schemas.Done:
        """Replace a phrase or, if `new` is null, retire it."""

        def put() -> str:
            if rule.new is None:
                return assistant.retire_phrase(rule.old, by=by)
            return assistant.replace_phrase(rule.old, rule.new, by=by)

        return schemas.Done(summary=await lanes.edits.run(put))

    @router.delete("/phrases/rules", status_code=204)
    async def restore(by: Editor, old: str) -> None:
        """Undo the retiring or replacing of a phrase."""
        await lanes.edits.run(lambda: assistant.restore_phrase(old, by=by))

    @router.get("/unshared")
    async def unshared(count: Count = 100) -> list[UnsharedReply]:
        """The latest sent replies that cannot be offered whole, unless they are approved."""
        return await lanes.reports.run(lambda: assistant.unshared_replies(count))

    @router.get("/stats")
    async def stats() -> Stats:
        """What became of the suggestions, and which questions had none."""
        return await lanes.reports.run(assistant.stats)

    @router.get("/changes")
    def changes(count: Count = 100) -> list[schemas.Change]:
        """Who changed the phrases and approved answers, and when. The latest come first."""
        return [schemas.Change(**change._asdict()) for change in assistant.changes()[:count]]

    return router
