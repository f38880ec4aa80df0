"""What every request passes first: the key, the origin and the size. It is counted here too."""

import base64
import ipaddress
import os
import secrets
import time
import traceback
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..utils.errors import InputError
from ..utils.progress import logger
from .errors import refusal
from .metrics import Metrics
from .schemas import MAX_BODY_BYTES

_TOO_LARGE = f"The request is too large: the limit is {MAX_BODY_BYTES:,} bytes."
_ADMIN_KEY = "DIALOG_COPY_ADMIN_KEY"
_DRAINED = 32 * MAX_BODY_BYTES


def admin_key_beside(key: str) -> str:
    admin_key = os.environ.get(_ADMIN_KEY, "").strip()
    if admin_key and admin_key == key:
        raise InputError(f"{_ADMIN_KEY} must differ from the agents' key.")
    return admin_key


class Gate:
    def __init__(self, app: ASGIApp, key: str, admin_key: str, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics
        self.key, self.admin_key = key.encode(), admin_key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 0

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await (self._refusal(scope) or self.app)(scope, _limited(receive), noting)
        except Exception as error:
            # An error's own message may quote a customer.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error(f"{type(error).__name__} in a request:\n{frames}")
            if not status:
                await refusal(500, "The server failed. Its log says where.")(scope, receive, noting)
        route = getattr(scope.get("route"), "path", "") or "other"
        self.metrics.requests.labels(route, status).inc()
        self.metrics.seconds.labels(route).observe(time.perf_counter() - started)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if scope["path"] == "/health":
            return None
        given = _key_in(headers)
        is_admin = bool(self.admin_key) and secrets.compare_digest(given, self.admin_key)
        scope.setdefault("state", {})["is_lead"] = is_admin or not self.admin_key
        if self.key and not (is_admin or secrets.compare_digest(given, self.key)):
            # A browser then asks for the key, as a password under any name. The page has its own
            # box for the admin key.
            is_bearer = headers.get("authorization", "").lower().startswith("bearer")
            basic = 'Basic realm="Any name, and the key", charset="UTF-8"'
            challenge = {"WWW-Authenticate": "Bearer" if is_bearer else basic}
            return refusal(
                401, "The key is missing or wrong. Send it as a Bearer token.", challenge
            )
        # Any web page can make a browser call loopback, or point its own name at it.
        if not (self.key or _is_loopback(host)):
            return refusal(403, "Without a key, only a loopback host is answered.")
        if (
            headers.get("sec-fetch-site") in ("cross-site", "same-site")
            and scope["method"] != "GET"
        ):
            return refusal(403, "Other sites' pages may not call this server.")
        return None


def _key_in(headers: Headers) -> bytes:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(given).partition(b":")[2]
    return given.strip().encode("latin-1")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    return False


def _limited(receive: Receive) -> Receive:
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size <= MAX_BODY_BYTES:
            return message
        # Most clients read no answer until they have sent everything.
        while message.get("more_body") and size < _DRAINED:
            message = await receive()
            size += len(message.get("body", b""))
        raise HTTPException(413, _TOO_LARGE)

    return counted
