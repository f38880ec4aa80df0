"""`dialog-copy`: parse, call the library, show.

Each command imports the models only when it runs, so that `--help` need not wait for PyTorch.
"""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any

from .. import __version__
from ..utils.errors import InputError
from ..utils.progress import logger
from . import (
    cases,
    compare,
    convert,
    evaluate,
    phrases,
    ratings,
    reply,
    sample,
    serve,
    stats,
    train,
)

_COMMANDS = {
    "train": train,
    "reply": reply,
    "evaluate": evaluate,
    "convert": convert,
    "cases": cases,
    "phrases": phrases,
    "serve": serve,
    "web": serve,
    "stats": stats,
    "compare": compare,
    "ratings": ratings,
    "sample": sample,
}
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    """Subcommands get the same class, so `--quiet` may stand anywhere."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_argument(
            "--quiet", action="store_true", default=argparse.SUPPRESS, help="show no progress"
        )


def main(argv: Sequence[str] | None = None) -> None:
    parser = _Parser(prog="dialog-copy", description="Draft the next reply in a conversation.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    args = parser.parse_args(argv)

    before = logger.level, logger.propagate
    logger.setLevel(max(logger.level, logging.WARNING if "quiet" in args else logging.INFO))
    logger.propagate = False  # a library may have given the root logger a handler
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"  # for transformers too, once it is imported
    if "transformers" in sys.modules:
        sys.modules["transformers"].logging.disable_progress_bar()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale: JSON Lines are UTF-8
    try:
        _COMMANDS[args.command].run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        sys.exit(f"dialog-copy: {error}")
    except MemoryError:
        sys.exit("dialog-copy: this needs more memory than there is.")
    except KeyboardInterrupt:
        advice = " Run the same command with --resume to go on." * (args.command == "train")
        print(f"\nInterrupted.{advice}", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    finally:
        logger.setLevel(before[0])
        logger.propagate = before[1]
