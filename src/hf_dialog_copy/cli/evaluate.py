"""Score a model's suggestions and completions, or its decoded replies."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..dataset_scripts import ReadOptions, read_corpus
from ..dialogue.sampling import some_examples
from ..utils.errors import InputError
from ..utils.progress import logger
from .flags import add_data_arguments, from_flags, positive

_TYPED = 300


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a model folder or Hub id")
    add_data_arguments(parser)
    parser.add_argument("--split", metavar="NAME", help="where DATA has several (default: test)")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="write each reply here")
    parser.add_argument(
        "--samples",
        type=positive(int),
        metavar="N",
        help="add the embedding metrics, for the best of N replies (the HRG paper: 10)",
    )
    parser.add_argument(
        "--word-vectors",
        metavar="FILE",
        help="GloVe or word2vec vectors for those (default: learnt from the training data)",
    )
    parser.add_argument(
        "--typing",
        type=int,
        metavar="N",
        help=f"replies to type with completions (default: {_TYPED}, for a model that copies)",
    )
    parser.add_argument(
        "--give-acts", action="store_true", help="ask for each true reply's act (HRG: always)"
    )
    parser.add_argument(
        "--decoded", action="store_true", help="score whole decoded replies, not the suggestions"
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(args: Namespace) -> None:
    from ..evaluation import as_text, draft_replies, report, typing_saved, vectors_for
    from ..modeling import load_model

    if args.predictions and args.predictions.resolve() == Path(args.data).resolve():
        raise InputError("--predictions names the data file itself, which would be overwritten.")
    model = load_model(args.folder)
    options, role = from_flags(ReadOptions, args), model.config.reply_role
    corpus = read_corpus(args.data, options, args.split, usual_split="test", usual_role=role)
    logger.info(corpus.summary())
    drafts = draft_replies(model, corpus, args.samples or 1, args.give_acts, args.decoded)

    if args.predictions:
        args.predictions.parent.mkdir(parents=True, exist_ok=True)
        with args.predictions.open("w", encoding="utf-8") as file:
            for draft in drafts:
                line = {"prediction": draft.reply, "reference": draft.example.reply.content}
                print(json.dumps(line, ensure_ascii=False), file=file)
    wants_vectors = args.samples or args.word_vectors
    vectors = vectors_for(drafts, model.case_bank, args.word_vectors) if wants_vectors else None
    scores = report(model, drafts, vectors)
    usual = _TYPED if model.config.copies_words and not args.decoded else 0
    count = usual if args.typing is None else args.typing
    if examples := some_examples((draft.example for draft in drafts), count):
        scores["typing"] = {"replies": len(examples), **typing_saved(model, examples)}
    print(json.dumps(scores, ensure_ascii=False) if args.json else as_text(scores))
