"""Every refusal names its cause, and none repeats what was sent."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ..utils.errors import Conflict, InputError, NotFound, SaveError

_PROBLEMS_SHOWN = 3
_STATUSES = {NotFound: 404, Conflict: 409}


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    """OpenAI's clients read `error`, and FastAPI's `detail`."""
    message = message.encode(errors="replace").decode()
    kind = "invalid_request_error" if status < 500 else "server_error"
    return JSONResponse(
        {"error": {"message": message, "type": kind}, "detail": message}, status, headers
    )


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return refusal(422, " ".join(map(_problem, error.errors()[:_PROBLEMS_SHOWN])))

    @app.exception_handler(InputError)
    async def mistaken(request: Request, error: InputError) -> JSONResponse:
        return refusal(_STATUSES.get(type(error), 422), str(error))

    @app.exception_handler(TimeoutError)
    async def locked(request: Request, error: TimeoutError) -> JSONResponse:
        message = (
            "The model's folder is being trained or edited, or the model is loading. Try again."
        )
        return refusal(503, message, {"Retry-After": "10"})

    @app.exception_handler(OSError)
    async def unavailable(request: Request, error: OSError) -> JSONResponse:
        is_ours = isinstance(error, SaveError)  # any other's message may quote a customer
        cause = error.strerror or (error if is_ours else type(error).__name__)
        return refusal(503, f"The model's folder or search server cannot be used: {cause}.")


def _problem(error: dict[str, Any]) -> str:
    place = ".".join(str(part)[:40] for part in error["loc"][1:]) or "The body"
    return f"{place}: {error['msg']}."
