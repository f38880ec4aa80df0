"""OpenAI's chat completions, so that its clients work unchanged. Each choice is a suggestion."""

import json
import secrets
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import Field

from ..assistant import MAX_SUGGESTIONS, Suggestion
from ..text import bare_words
from ..text.cleaning import content_text
from .drafter import Drafter
from .lanes import Lanes
from .schemas import DraftRequest, Name


class ChatRequest(DraftRequest):
    model: Name = Field("", description="Any name: the server has one model")
    n: int | None = Field(None, ge=1, le=MAX_SUGGESTIONS)
    stop: Name | Annotated[list[Name], Field(max_length=16)] | None = None
    max_tokens: int | None = Field(None, ge=1, description="In words and punctuation marks")
    max_completion_tokens: int | None = Field(None, ge=1)
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None


def openai_routes(folder: str, drafter: Drafter, lanes: Lanes) -> APIRouter:
    router, name = APIRouter(prefix="/v1", tags=["OpenAI"]), Path(folder).resolve().name

    @router.get("/models")
    async def models() -> dict[str, Any]:
        model = {"id": name, "object": "model", "created": 0, "owned_by": "hf_dialog_copy"}
        return {"object": "list", "data": [model]}

    @router.post("/chat/completions")
    async def chat_completions(request: ChatRequest) -> Response:
        """If fewer than `n` replies differ, some come twice. Sampling options are ignored."""

        def answer() -> Response:
            count = request.n or 1
            found = drafter.suggest(request, count)
            return _response(request, list(islice(cycle(found.suggestions), count)), name)

        return await lanes.drafts.run(answer)

    return router


def _response(request: ChatRequest, suggestions: list[Suggestion], name: str) -> Response:
    cut = [_cut(suggestion, request) for suggestion in suggestions]
    prompt = sum(len(bare_words(content_text(message.content))) for message in request.messages)
    written = sum(len(pieces) for pieces, _ in cut)
    usage = {
        "prompt_tokens": prompt,
        "completion_tokens": written,
        "total_tokens": prompt + written,
    }
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": name}
    if request.stream:
        # A reply is whole before its first word is sent, since half a detail cannot be checked.
        chunks: list[dict[str, Any]] = [{"choices": [choice]} for choice in _deltas(cut)]
        if (request.stream_options or {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        events = [json.dumps(head | {"object": "chat.completion.chunk"} | c) for c in chunks]
        body = "".join(f"data: {event}\n\n" for event in (*events, "[DONE]"))
        return Response(body, media_type="text/event-stream")
    choices = [
        {
            "index": index,
            "message": {"role": "assistant", "content": "".join(pieces)},
            "finish_reason": reason,
            "confidence": suggestion.confidence,
            "is_reliable": suggestion.is_reliable,
        }
        for index, (suggestion, (pieces, reason)) in enumerate(zip(suggestions, cut, strict=True))
    ]
    whole = head | {"object": "chat.completion", "choices": choices, "usage": usage}
    return Response(json.dumps(whole), media_type="application/json")


def _cut(suggestion: Suggestion, request: ChatRequest) -> tuple[list[str], str]:
    """Its words up to the limit or before any stop string, and why they end there."""
    words = [word.text for word in suggestion.words]
    kept = words[: request.max_completion_tokens or request.max_tokens]
    text, stops = "".join(kept), [request.stop] if isinstance(request.stop, str) else request.stop
    end = min((text.index(stop) for stop in stops or () if stop and stop in text), default=None)
    if end is None:
        return kept, "length" if len(kept) < len(words) or suggestion.is_cut else "stop"
    pieces = []
    for word in kept:
        pieces.append(word[: max(0, end)])
        end -= len(word)
    return list(filter(None, pieces)), "stop"


def _deltas(cut: list[tuple[list[str], str]]) -> Iterator[dict[str, Any]]:
    for index, (pieces, reason) in enumerate(cut):
        for delta in ({"role": "assistant", "content": ""}, *({"content": p} for p in pieces)):
            yield {"index": index, "delta": delta, "finish_reason": None}
        yield {"index": index, "delta": {}, "finish_reason": reason}
