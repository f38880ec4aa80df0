"""Draft the next reply in a conversation."""

import json
from argparse import ArgumentParser, Namespace

from ..dialogue import alternating
from ..modeling import load_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a model folder or Hub id")
    parser.add_argument(
        "turns", metavar="TURN", nargs="+", help="the turns so far; the last is the other party's"
    )
    parser.add_argument("--act", help="the dialogue act to perform (hrg; default: its own choice)")
    parser.add_argument("--json", action="store_true", help='print {"reply": ...}')


def run(args: Namespace) -> None:
    # Bytes that the locale cannot decode arrive as lone surrogates.
    turns = [turn.encode(errors="replace").decode() for turn in args.turns]
    [reply] = load_model(args.folder).reply([alternating(turns)], dialog_act=args.act)
    print(json.dumps({"reply": reply}, ensure_ascii=False) if args.json else reply)
