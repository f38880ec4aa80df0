"""Train a model on past conversations."""

import json
from argparse import Action, ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from ..dataset_scripts import ReadOptions
from ..utils.memory import keep_freed_memory
from .flags import PRESETS, RETRIEVERS, add_data_arguments, add_phrase_arguments, from_flags


class _Set(Action):
    def __call__(self, parser: Any, args: Namespace, text: Any, flag: Any = None) -> None:
        name, _, value = text.partition("=")
        with suppress(ValueError):  # a bare word is a string
            value = json.loads(value.lower())
        args.config = args.config | {name: value}


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    add = parser.add_argument
    add("--output", required=True, metavar="DIR", help="the model folder to write")
    add("--validation", metavar="DATA", help="default: DATA's own split, or held-out dialogues")
    add("--from", dest="start_from", metavar="DIR", help="a trained model to go on from")
    add("--model", metavar="NAME", help="ccn (the default), hrg, or one of the papers' baselines")
    add("--preset", choices=PRESETS, default="small", help="default: small")
    add(
        "--set",
        dest="config",
        action=_Set,
        default={},
        metavar="NAME=VALUE",
        help="change the model's config",
    )
    add("--learning-rate", type=float, metavar="R", help="the peak rate (default: by preset)")
    add("--num-cases", type=int, metavar="K", help="similar cases to read (ccn; default: 32)")
    add("--retriever", choices=RETRIEVERS, help="default: bm25")
    add(
        "--encoder",
        metavar="NAME",
        help="a sentence-transformers model or `none` (default: a MiniLM)",
    )
    add("--reranker", metavar="NAME", help="a Hub encoder, `auto` or `none` (default: by preset)")
    add("--word-vectors", metavar="FILE", help="a GloVe or word2vec file to start the words from")
    add("--max-minutes", type=float, metavar="N", help="time limit of the training loop")
    add("--max-steps", type=int, metavar="N", help="step limit, in place of the preset's epochs")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--resume", action="store_true", help="go on from the last checkpoint in DIR")
    add("--overwrite", action="store_true", help="replace the model in DIR once training is done")
    add(
        "--no-privacy",
        dest="privacy",
        action="store_false",
        help="keep names, numbers and other details: replies can then leak them",
    )
    add(
        "--min-customers",
        type=int,
        metavar="N",
        help="offer only wording that this many customers were sent (default: 2)",
    )
    add_phrase_arguments(parser)


def run(args: Namespace) -> None:
    from ..training import TrainSettings, train

    settings, options = from_flags(TrainSettings, args), from_flags(ReadOptions, args)
    keep_freed_memory()
    train(args.data, args.output, args.validation, settings, options)
