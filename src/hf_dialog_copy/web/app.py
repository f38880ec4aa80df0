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
from ..assistant.completions import completion_of, new_completer
from ..inputs import Prompt, read_chat
from ..modeling import DialogModel
from ..utils.allowance import Allowance
from .api import bank_routes, drafting_routes
from .drafter import Drafter
from .errors import handle_errors
from .gate import Gate, admin_key_beside
from .lanes import Lanes
from .lead import lead_routes
from .metrics import Metrics
from .openai import openai_routes
from .upkeep import GREETING, Upkeep

_PAGE = Path(__file__).with_name("page")
_OWN_FILES_ONLY = "default-src 'self'; img-src data:; frame-ancestors 'none'"


def _warm_for_keystrokes(model: DialogModel) -> None:
    # Keystrokes wait while sent replies are taken in.
    model.follower.allowance = model.follower.allowance or Allowance(share=0.005, burst=0.4)
    prompt = Prompt(read_chat(GREETING, model.config))
    completion_of(new_completer(model, prompt, None), "Hello, how ")


def create_app(folder: str, key: str = "") -> FastAPI:
    """Without a `key`, it answers only requests for a loopback host."""
    admin_key = admin_key_beside(key)
    drafter = Drafter(folder)  # it loads its model meanwhile
    upkeep, lanes, metrics = Upkeep(folder, _warm_for_keystrokes), Lanes(), Metrics()
    assistant = upkeep.assistant
    assistant.derive_elsewhere = drafter.derive
    drafter.ready.result()

    @asynccontextmanager
    async def running(app: FastAPI) -> AsyncIterator[None]:
        thread = Thread(target=upkeep.run, args=[stop := Event()], daemon=True)
        thread.start()
        yield
        stop.set()
        thread.join()
        drafter.close()

    app = FastAPI(title="dialog-copy", version=__version__, lifespan=running, redoc_url=None)
    app.include_router(drafting_routes(assistant, drafter, lanes, metrics))
    app.include_router(openai_routes(folder, drafter, lanes))
    app.include_router(bank_routes(assistant))
    app.include_router(lead_routes(assistant, lanes))
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_middleware(Gate, key=key, admin_key=admin_key, metrics=metrics)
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
