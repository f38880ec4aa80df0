"""Score a model's replies, beside the nearest past reply."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..dataset_scripts import ReadOptions, read_corpus
from ..errors import InputError
from ..evaluation import evaluate_model
from ..modeling import load_model
from ..progress import say
from .flags import add_data_arguments, from_flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a model folder or Hub id")
    add_data_arguments(parser)
    parser.add_argument("--split", metavar="NAME", help="where DATA has several (default: test)")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="write each reply here")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(args: Namespace) -> None:
    if args.predictions and args.predictions.resolve() == Path(args.data).resolve():
        raise InputError("--predictions names the data file itself, which would be overwritten.")
    model = load_model(args.folder)
    options, role = from_flags(ReadOptions, args), model.config.reply_role
    corpus = read_corpus(args.data, options, args.split, usual_split="test", usual_role=role)
    say(corpus.summary())
    result = evaluate_model(model, corpus)

    if args.predictions:
        args.predictions.parent.mkdir(parents=True, exist_ok=True)
        with args.predictions.open("w", encoding="utf-8") as file:
            for prediction, reference in zip(result.predictions, result.references, strict=True):
                line = {"prediction": prediction, "reference": reference}
                print(json.dumps(line, ensure_ascii=False), file=file)
    count = len(result.references)
    if args.json:
        print(json.dumps({**result.scores, "replies": count, "baseline": result.baseline}))
        return
    print(f"{f'{count:,} replies':<20}{'BLEU':>8}{'ROUGE-1':>9}{'ROUGE-L':>9}")
    for name, row in (("This model", result.scores), ("Nearest past reply", result.baseline)):
        print(f"{name:<20}{row['bleu']:>8.2f}{row['rouge1']:>9.2f}{row['rougeL']:>9.2f}")
