"""Change or search a model's case bank."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from ..dataset_scripts import ReadOptions
from ..utils.errors import InputError
from ..utils.progress import logger
from .flags import RETRIEVERS, add_data_arguments, add_turn_arguments, chat_in, from_flags, positive


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True)

    def action(run: Callable[[Namespace], None]) -> ArgumentParser:
        name = run.__name__.removeprefix("_")
        its_parser = actions.add_parser(name, help=run.__doc__, description=run.__doc__)
        its_parser.add_argument("folder", metavar="DIR", help="a model folder")
        its_parser.set_defaults(action=run)
        return its_parser

    add = action(_add)
    add_data_arguments(add)
    add.add_argument(
        "--approved", action="store_true", help="answers or macros, to offer as they are written"
    )
    listing = action(_list)
    listing.add_argument(
        "--approved", action="store_true", help="the default: no others are listed"
    )
    listing.add_argument(
        "--json", action="store_true", help="print a JSON list, which `add` can read"
    )
    remove = action(_remove)
    remove.add_argument("ids", metavar="ID", nargs="*", help="a conversation's or an answer's id")
    remove.add_argument("--customer", metavar="EMAIL_OR_ID", help="all of their conversations")
    search = action(_search)
    add_turn_arguments(search)
    search.add_argument("--count", type=positive(int), metavar="K", help="default: 3")
    search.add_argument("--json", action="store_true", help="print a JSON list")
    index = action(_index)
    index.add_argument("--retriever", choices=RETRIEVERS)
    index.add_argument(
        "--encoder", metavar="NAME", help="a sentence-transformers model, `auto` or `none`"
    )
    rerank = action(_rerank)
    rerank.add_argument(
        "--encoder",
        metavar="NAME",
        default="auto",
        help="any Hub encoder, or `none` to drop the reranker (default: a RoBERTa)",
    )
    rerank.add_argument("--max-minutes", type=positive(float), metavar="N", help="time limit")


def run(args: Namespace) -> None:
    args.action(args)


def _add(args: Namespace) -> None:
    """Add conversations as cases, or approved answers."""
    from ..cases import add_answers, add_cases, editing

    with editing(args.folder) as model:
        add = add_answers if args.approved else add_cases
        summary = add(model, args.data, from_flags(ReadOptions, args))
    logger.info(summary)


def _list(args: Namespace) -> None:
    """Show the approved answers."""
    from ..cases import list_answers
    from ..modeling import load_model

    answers = list_answers(load_model(args.folder))
    if args.json:
        print(json.dumps([answer._asdict() for answer in answers], ensure_ascii=False))
        return
    for answer in answers:
        lines = [*(f"Q: {question}" for question in answer.questions), f"A: {answer.text}"]
        print(
            f"{answer.id}  {answer.title}".strip(),
            *(f"  {' '.join(line.split())}" for line in lines),
            sep="\n",
        )
    if not answers:
        logger.info("The bank has no approved answers.")


def _remove(args: Namespace) -> None:
    """Delete conversations or approved answers from the bank."""
    from ..cases import editing, remove_cases, remove_customer

    if bool(args.ids) == bool(args.customer):
        raise InputError("Name either some ids, or a --customer.")
    with editing(args.folder) as model:
        summary = (
            remove_cases(model, args.ids) if args.ids else remove_customer(model, args.customer)
        )
    logger.info(summary)


def _search(args: Namespace) -> None:
    """Show the cases that are most like a conversation."""
    from ..assistant.sources import case_shown
    from ..cases import search_cases
    from ..modeling import load_model

    model = load_model(args.folder)
    cases: list[dict[str, Any]] = [
        asdict(case_shown(case, model.config, turns=2))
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
    """Change the search back end or the sentence encoder."""
    from ..cases import editing, use_encoder, use_retriever

    if not (args.retriever or args.encoder):
        raise InputError("Name a --retriever, an --encoder or both.")
    with editing(
        args.folder, args.retriever and "bm25"
    ) as model:  # the old one may be out of reach
        if args.retriever not in (None, "bm25"):
            use_retriever(model, args.retriever, args.encoder)
        if args.encoder and args.retriever != "faiss":
            use_encoder(model, args.encoder)
    bank = model.case_bank
    logger.info(f"Indexed {len(bank):,} cases with {bank.retriever.name}.")


def _rerank(args: Namespace) -> None:
    """Train the CCN paper's reranker on the bank, and use it from now on."""
    from ..cases import editing
    from ..training.reranking import NONE, train_reranker

    with editing(args.folder) as model:
        bank = model.case_bank
        bank.reranker = (
            None if args.encoder == NONE else train_reranker(bank, args.encoder, args.max_minutes)
        )
