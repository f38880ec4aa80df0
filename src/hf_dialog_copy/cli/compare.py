"""Train and score every system of a paper, and print its table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..dataset_scripts import ReadOptions
from . import flags
from .flags import add_data_arguments, from_flags, positive


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paper", choices=flags.PAPERS)
    add_data_arguments(parser)
    add("--output", required=True, type=Path, metavar="DIR", help="for the models and the table")
    add("--test", metavar="DATA", help="default: DATA's own test split")
    add("--validation", metavar="DATA", help="default: DATA's own split, or held-out dialogues")
    add("--only", nargs="+", default=[], metavar="SYSTEM", help="finish these, and no others")
    add("--preset", choices=flags.PRESETS, default="small")
    add("--max-minutes", type=float, metavar="N", help="time limit of each training loop")
    add("--max-steps", type=int, metavar="N", help="step limit, in place of the preset's epochs")
    add("--max-examples", type=positive(int), metavar="N", help="test on about this many replies")
    add("--word-vectors", metavar="FILE", help="GloVe or word2vec, to start from and to score with")
    add("--seed", type=int, default=0, metavar="N")
    add("--no-privacy", dest="privacy", action="store_false", help="as in the papers")


def run(args: Namespace) -> None:
    from ..papers import PAPERS
    from ..papers.comparison import Comparison
    from ..training import TrainSettings

    shared = ("preset", "max_minutes", "max_steps", "word_vectors", "seed", "privacy")
    comparison = Comparison(
        PAPERS[args.paper],
        args.data,
        args.output,
        args.test,
        args.validation,
        TrainSettings(**{name: getattr(args, name) for name in shared}),
        from_flags(ReadOptions, args),
        args.max_examples,
        args.word_vectors,
    )
    print(comparison.run(args.only), end="")
