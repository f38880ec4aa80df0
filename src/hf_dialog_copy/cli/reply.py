"""Draft the next reply in a conversation."""

import json
from argparse import ArgumentParser, Namespace

from ..modeling import load_model
from .flags import add_turn_arguments, chat_in


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a model folder or Hub id")
    add_turn_arguments(parser)
    parser.add_argument("--act", help="the dialogue act to perform (hrg; default: its own choice)")
    parser.add_argument("--json", action="store_true", help='print {"reply": ...}')


def run(args: Namespace) -> None:
    [reply] = load_model(args.folder).reply([chat_in(args)], dialog_act=args.act)
    print(json.dumps({"reply": reply}, ensure_ascii=False) if args.json else reply)
