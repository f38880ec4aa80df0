"""Flags that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

from ..dataset_scripts import FORMATS
from ..dialogue import alternating

Settings = TypeVar("Settings")

# Listed again here, since the modules that define them are slow to import.
PAPERS, PRESETS = ("ccn", "hrg"), ("small", "paper")
RETRIEVERS = ("bm25", "faiss", "elasticsearch", "opensearch")

_COLUMNS = {
    "id": "the conversation's id, or `none`",
    "role": "the speaker",
    "text": "the message",
    "order": "a turn number or time to sort by, or `none`",
    "act": "the dialogue act",
    "context": "the context, where a row is one exchange",
    "reply": "the reply, where a row is one exchange",
}


def add_data_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help="a file, folder, zip archive or Hub dataset id"
    )
    group = parser.add_argument_group("reading DATA, where it cannot be told")
    group.add_argument("--format", choices=FORMATS, help="its layout")
    group.add_argument("--encoding", help="its text encoding, such as cp1252 or gb18030")
    group.add_argument(
        "--reply-role",
        metavar="NAME[,NAME...]",
        help="the speakers or mail domain to learn (default: the agent, or the judge)",
    )
    for field, holds in _COLUMNS.items():
        group.add_argument(f"--{field}-column", metavar="NAME", help=f"the column with {holds}")


def add_phrase_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--public", metavar="FILE", help="phrases never to blank, one on each line")
    add("--private", metavar="FILE", help="phrases always to blank, one on each line")


def add_turn_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "turns", metavar="TURN", nargs="+", help="the turns so far; the last is the other party's"
    )


def chat_in(args: Namespace) -> list[dict[str, str]]:
    return alternating(list(map(text_in, args.turns)))


def text_in(argument: str) -> str:
    # Bytes that the locale cannot decode arrive as lone surrogates.
    return argument.encode(errors="replace").decode()


def positive(kind: type) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not kind(text) > 0:
            raise ArgumentTypeError("must be more than 0")
        return kind(text)

    return number


def from_flags(kind: type[Settings], args: Namespace) -> Settings:
    """The dataclass whose fields are named like the flags."""
    dataclass: Any = kind
    return kind(**{field.name: getattr(args, field.name) for field in fields(dataclass)})
