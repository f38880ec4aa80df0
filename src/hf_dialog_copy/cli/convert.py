"""Print what was understood of some data, as canonical JSON Lines."""

import json
from argparse import ArgumentParser, Namespace

from ..dataset_scripts import ReadOptions, read_corpus
from ..progress import say
from .flags import add_data_arguments, from_flags


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--split", metavar="NAME", help="where DATA has several (default: train)")


def run(args: Namespace) -> None:
    corpus = read_corpus(args.data, from_flags(ReadOptions, args), args.split)
    say(corpus.summary())
    for dialogue in corpus.dialogues:
        print(json.dumps(dialogue.to_dict(), ensure_ascii=False))
