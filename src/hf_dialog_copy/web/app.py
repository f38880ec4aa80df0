"""Puts the routes, the page and the gate together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from threading import Event, Thread

from fastapi import FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST

from .. import __version__
from .api import bank_routes, drafting_routes
from .desk import Desk
from .drafter import Drafter
from .errors import handle_errors
from .gate import Gate
from .lanes import Lanes
from .metrics import Metrics
from .openai import openai_routes

_PAGE = Path(__file__).with_name("page")
_OWN_FILES_ONLY = "default-src 'self'; img-src data:; frame-ancestors 'none'"


def create_app(folder: str, key: str = "") -> FastAPI:
    """Without a `key`, it answers only requests for a loopback host."""
    drafter = Drafter(folder)  # it loads its model meanwhile
    desk, lanes, metrics = Desk(folder, drafts=False), Lanes(), Metrics()
    drafter.ready.result()

    @asynccontextmanager
    async def following(app: FastAPI) -> AsyncIterator[None]:
        follower = Thread(target=desk.follow, args=[stop := Event()], daemon=True)
        follower.start()
        yield
        stop.set()
        follower.join()
        drafter.close()

    app = FastAPI(title="dialog-copy", version=__version__, lifespan=following, redoc_url=None)
    app.include_router(drafting_routes(desk, drafter, lanes, metrics))
    app.include_router(openai_routes(folder, drafter, lanes))
    app.include_router(bank_routes(desk, drafter, lanes))
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_middleware(Gate, key=key, metrics=metrics)
    handle_errors(app)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        headers = {"Content-Security-Policy": _OWN_FILES_ONLY, "Cache-Control": "no-cache"}
        return FileResponse(_PAGE / "index.html", headers=headers)

    @app.get("/health", tags=["operations"])
    async def health() -> dict[str, str]:
        """Needs no key."""
        return {"status": "ok"}

    @app.get("/metrics", tags=["operations"])
    def prometheus_metrics() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    return app
