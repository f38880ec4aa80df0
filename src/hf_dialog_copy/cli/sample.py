"""Print a synthetic sample of shop support chats, as canonical JSON Lines."""

import json
from argparse import ArgumentParser, Namespace

from ..sample import sample_chats


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--count", type=int, default=1500, metavar="N", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    parser.add_argument("--language", choices=["en", "zh"], default="en", help="default: en")


def run(args: Namespace) -> None:
    for chat in sample_chats(args.count, args.seed, args.language):
        print(json.dumps(chat, ensure_ascii=False))
