"""Serve the agent's page and the API."""

import os
from argparse import ArgumentParser, Namespace

from .flags import positive

KEY_VARIABLE = "DIALOG_COPY_KEY"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a model folder or Hub id")
    add("--port", type=int, metavar="N", help="default: the first free one from 7860")
    add("--host", default="127.0.0.1", help="default: this computer alone. Any other needs a key")
    add("--key", "--api-key", help=f"that every request must bring (default: ${KEY_VARIABLE})")
    add("--workers", type=positive(int), default=1, metavar="N", help="processes (default: 1)")


def run(args: Namespace) -> None:
    from ..web import serve

    key = args.key or os.environ.get(KEY_VARIABLE, "")
    serve(args.folder, args.host, args.port, key, args.workers)
