"""`dialog-copy`: parse, call the library, show."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

import transformers

from .. import __version__
from ..errors import InputError
from . import cases, compare, convert, evaluate, ratings, reply, sample, train, web

_COMMANDS = {
    "train": train,
    "reply": reply,
    "evaluate": evaluate,
    "convert": convert,
    "cases": cases,
    "web": web,
    "compare": compare,
    "ratings": ratings,
    "sample": sample,
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="dialog-copy", description="Draft the next reply in a conversation."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    args = parser.parse_args(argv)

    transformers.logging.disable_progress_bar()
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
