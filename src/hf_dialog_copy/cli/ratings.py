"""Have people rate replies: export a blind sheet, and read the filled ones back."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..dataset_scripts import ReadOptions, read_corpus
from ..utils.progress import logger
from . import flags
from .flags import add_data_arguments, from_flags, positive


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True)
    export = actions.add_parser("export", help="write a sheet and its key")
    add_data_arguments(export)
    add = export.add_argument
    add("models", metavar="MODEL", nargs="+", help="a model folder or Hub id")
    add("--output", required=True, type=Path, metavar="DIR")
    add(
        "--paper",
        choices=flags.PAPERS,
        default="ccn",
        help="whose scales to rate on (default: ccn)",
    )
    add(
        "--count", type=positive(int), default=100, metavar="N", help="conversations (default: 100)"
    )
    export.set_defaults(action=_export)

    read = actions.add_parser("read", help="print each model's means and Fleiss' kappa")
    read.add_argument("key", type=Path, metavar="KEY", help="the export's key.json")
    read.add_argument("sheets", type=Path, metavar="SHEET", nargs="+", help="one for each rater")
    read.add_argument("--json", action="store_true", help="print JSON")
    read.set_defaults(action=_read)


def run(args: Namespace) -> None:
    args.action(args)


def _export(args: Namespace) -> None:
    from ..modeling import load_model
    from ..papers import PAPERS
    from ..papers.rating_sheet import KEY, SHEET, export_sheet

    models = {name: load_model(name) for name in args.models}
    role = models[args.models[0]].config.reply_role
    corpus = read_corpus(
        args.data, from_flags(ReadOptions, args), usual_split="test", usual_role=role
    )
    rows = export_sheet(models, corpus, PAPERS[args.paper], args.count, args.output)
    logger.info(
        f"Give each rater a copy of {args.output / SHEET} ({rows:,} rows). Keep {KEY} from them."
    )


def _read(args: Namespace) -> None:
    from ..papers.ratings import summarise

    summary = summarise(args.key, args.sheets)
    if args.json:
        print(json.dumps(summary, ensure_ascii=False))
        return
    for model, scales in summary.items():
        print(model)
        for scale, figures in scales.items():
            kappa = "undefined" if figures["kappa"] is None else f"{figures['kappa']:.2f}"
            print(f"  {scale}: mean {figures['mean']:.2f}, kappa {kappa}")
