"""What the commands with actions of their own share."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..assistant import ReplyAssistant

Action = Callable[[Namespace], None]

_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def action_adder(parser: ArgumentParser) -> Callable[[Action], ArgumentParser]:
    """Each action is named after its function, and takes a model folder."""
    actions = parser.add_subparsers(required=True)

    def add(run: Action) -> ArgumentParser:
        name = run.__name__.removeprefix("_")
        its_parser = actions.add_parser(name, help=run.__doc__, description=run.__doc__)
        its_parser.add_argument("folder", metavar="DIR", help="a model folder")
        its_parser.set_defaults(action=run)
        return its_parser

    return add


def reader(args: Namespace) -> "ReplyAssistant":
    from ..assistant import ReplyAssistant

    return ReplyAssistant.from_pretrained(args.folder, lazy=True)


def editor(args: Namespace) -> "ReplyAssistant":
    from ..assistant import ReplyAssistant
    from ..cases import local_folder

    return ReplyAssistant.from_pretrained(local_folder(args.folder), lazy=True)


def one_line(text: str) -> str:
    """Without control characters, as nobody's text may steer the terminal."""
    return _CONTROL.sub(" ", text).strip()
