"""Try a model in a browser."""

import threading
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from ..utils.errors import InputError
from ..utils.extras import require
from ..utils.progress import logger


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a model folder or Hub id")
    add("--port", type=int, metavar="N", help="default: the first free one from 7860")
    add("--host", default="127.0.0.1", help="default: this computer alone. There is no login")


def run(args: Namespace) -> None:
    from ..modeling import load_model

    if args.port is not None and not 0 < args.port < 2**16:
        raise InputError("--port must be from 1 to 65535.")
    require("gradio", "web")
    from ..web import launch

    model = load_model(args.folder)
    try:
        page = launch(model, args.host, args.port)
    except OSError as error:
        where = f"{args.host}:{args.port}" if args.port else args.host
        raise InputError(f"Cannot listen on {where}. Choose another --port or --host.") from error
    logger.warning(f"Open {page.local_url} in a browser. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
