"""Listens, and runs the app in one process or several."""

import ipaddress
import os
import socket
import sys
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory

import torch
import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from ..modeling import model_type_of
from ..utils.errors import InputError
from ..utils.progress import logger
from .app import create_app
from .gate import admin_key_beside
from .metrics import SHARED_FOLDER

_USUAL_PORTS = range(7860, 7960)
_SWITCH_SECONDS = 0.0005


def serve(
    folder: str, host: str = "127.0.0.1", port: int | None = None, key: str = "", workers: int = 1
) -> None:
    """Until it is interrupted. Only loopback may go without a `key`."""
    if port is not None and not 0 < port < 2**16:
        raise InputError("--port must be from 1 to 65535.")
    model_type_of(folder)
    admin_key_beside(key)  # or each worker would fail by itself
    with _bound(host, port, key) as listener, TemporaryDirectory() as scratch:
        shown = f"[{host}]" if ":" in host else host
        address = f"http://{shown}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            partial(_app, folder, key) if workers > 1 else _app(folder, key),
            factory=workers > 1,
            workers=workers,
            access_log=False,
            log_level="warning",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
            timeout_worker_healthcheck=120,  # a worker is slow to answer while it loads
        )
        logger.warning(
            f"The page is at {address}, and the API's at {address}/docs. Ctrl-C stops it."
        )
        with suppress(KeyboardInterrupt):
            if workers > 1:
                os.environ[SHARED_FOLDER] = scratch
                Multiprocess(config, [listener]).run()
            else:
                uvicorn.Server(config).run([listener])


def _app(folder: str, key: str) -> FastAPI:
    torch.set_num_threads(1)  # requests run side by side, and each is too small to share out
    sys.setswitchinterval(
        _SWITCH_SECONDS
    )  # or a keystroke waits 5 ms for other threads at each step
    return create_app(folder, key)


def _bound(host: str, port: int | None, key: str) -> socket.socket:
    """It does not listen yet, so nobody can connect before the model is ready."""
    with suppress(OSError):
        found = socket.getaddrinfo(
            host or None, 0, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        family, _, protocol, _, (address, *_) = min(found)
        if not (key or ipaddress.ip_address(address).is_loopback):
            raise InputError(
                f"On {host or 'every address'}, other computers could read the case bank, so it "
                "needs a key. Set DIALOG_COPY_KEY, or pass --key."
            )
        for number in [port] if port else _USUAL_PORTS:
            listener = socket.socket(family, socket.SOCK_STREAM, protocol)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            with suppress(OSError):
                listener.bind((address, number))
                return listener
            listener.close()
    where = f"{host}:{port}" if port else host
    raise InputError(f"Cannot listen on {where}. Choose another --port or --host.")
