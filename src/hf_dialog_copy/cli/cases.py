"""Change or search a model's case bank."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from ..cases import add_cases, editing, remove_cases, search_cases, use_retriever
from ..dataset_scripts import ReadOptions
from ..inputs import as_chat
from ..modeling import load_model
from ..retrieval import RETRIEVERS
from ..training.reranking import AUTO, NONE, train_reranker
from ..utils.progress import logger
from .flags import add_data_arguments, add_turn_arguments, chat_in, from_flags, positive


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True)

    def action(run: Callable[[Namespace], None]) -> ArgumentParser:
        name = run.__name__.removeprefix("_")
        its_parser = actions.add_parser(name, help=run.__doc__, description=run.__doc__)
        its_parser.add_argument("folder", metavar="DIR", help="a model folder")
        its_parser.set_defaults(action=run)
        return its_parser

    add_data_arguments(action(_add))
    action(_remove).add_argument("ids", metavar="ID", nargs="+", help="a conversation's id")
    search = action(_search)
    add_turn_arguments(search)
    search.add_argument("--count", type=positive(int), metavar="K", help="default: the model's")
    search.add_argument("--json", action="store_true", help="print a JSON list")
    index = action(_index)
    index.add_argument("--retriever", choices=RETRIEVERS, required=True)
    index.add_argument("--encoder", metavar="NAME", help="a sentence-transformers model, for faiss")
    rerank = action(_rerank)
    rerank.add_argument(
        "--encoder",
        metavar="NAME",
        default=AUTO,
        help=f"any Hub encoder, or `{NONE}` to drop the reranker (default: a RoBERTa)",
    )
    rerank.add_argument("--max-minutes", type=positive(float), metavar="N", help="time limit")


def run(args: Namespace) -> None:
    args.action(args)


def _add(args: Namespace) -> None:
    """Add conversations as cases."""
    with editing(args.folder) as model:
        summary = add_cases(model, args.data, from_flags(ReadOptions, args))
    logger.info(summary)


def _remove(args: Namespace) -> None:
    """Delete conversations from the bank."""
    with editing(args.folder) as model:
        summary = remove_cases(model, args.ids)
    logger.info(summary)


def _search(args: Namespace) -> None:
    """Show the cases that the next reply would draw on."""
    model = load_model(args.folder)
    cases: list[dict[str, Any]] = [
        {"id": case.dialogue.id, "messages": as_chat(case.turns(max_context=2), model.config)}
        for case in search_cases(model, chat_in(args), args.count)
    ]
    if args.json:
        print(json.dumps(cases, ensure_ascii=False))
        return
    for case in cases:
        lines = (f"  {m['role']}: {' '.join(m['content'].split())}" for m in case["messages"])
        print(case["id"], *lines, sep="\n")
    if not cases:
        logger.info("No case is like this conversation.")


def _index(args: Namespace) -> None:
    """Change the search back end."""
    with editing(args.folder, retriever="bm25") as model:  # the old one may be out of reach
        if args.retriever != "bm25" or args.encoder:
            use_retriever(model, args.retriever, args.encoder)
    logger.info(f"Indexed {len(model.case_bank):,} cases with {args.retriever}.")


def _rerank(args: Namespace) -> None:
    """Train the CCN paper's reranker on the bank, and use it from now on."""
    with editing(args.folder) as model:
        bank = model.case_bank
        bank.reranker = (
            None if args.encoder == NONE else train_reranker(bank, args.encoder, args.max_minutes)
        )
