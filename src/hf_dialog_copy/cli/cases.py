"""Change or search a model's case bank."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from ..dataset_scripts import ReadOptions
from ..utils.errors import Conflict, InputError
from ..utils.progress import logger
from .actions import action_adder, editor, reader
from .flags import (
    RETRIEVERS,
    add_data_arguments,
    add_turn_arguments,
    chat_in,
    from_flags,
    positive,
    text_in,
)


def add_arguments(parser: ArgumentParser) -> None:
    action = action_adder(parser)
    add = action(_add)
    add_data_arguments(add)
    add.add_argument(
        "--approved", action="store_true", help="answers or macros, to offer as they are written"
    )
    add.add_argument(
        "--scope",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a fact that a conversation needs for these answers; may be repeated",
    )
    add.add_argument(
        "--replace", action="store_true", help="let them take other answers' questions and titles"
    )
    listing = action(_list)
    listing.add_argument(
        "--approved", action="store_true", help="the default: no others are listed"
    )
    listing.add_argument(
        "--json", action="store_true", help="print a JSON list, which `add` can read"
    )
    for named in action(_remove), action(_allow):
        named.add_argument(
            "ids", metavar="ID", nargs="*", help="a conversation's or an answer's id"
        )
        named.add_argument("--customer", metavar="EMAIL_OR_ID", help="all of their conversations")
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
    if (args.scope or args.replace) and not args.approved:
        raise InputError("--scope and --replace are for approved answers: pass --approved too.")
    assistant, options = editor(args), from_flags(ReadOptions, args)
    if not args.approved:
        return logger.info(assistant.add_cases(args.data, options))
    try:
        scope = ";".join(map(text_in, args.scope))
        logger.info(assistant.add_answers(args.data, options, scope=scope, replace=args.replace))
    except Conflict as conflict:
        raise InputError(
            f"{conflict} Pass --replace for the new answers to win, or give them a --scope."
        ) from None


def _list(args: Namespace) -> None:
    """Show the approved answers."""
    answers = reader(args).answers_with_uses()
    if args.json:
        print(json.dumps(answers, ensure_ascii=False))
        return
    for answer in answers:
        scope = (f"{name}={value}" for name, value in answer["scope"].items())
        heading = answer["id"], answer["title"], *scope, f"(times sent: {answer['uses']:,})"
        lines = [*(f"Q: {question}" for question in answer["questions"]), f"A: {answer['text']}"]
        print(
            "  ".join(filter(None, heading)), *(f"  {' '.join(x.split())}" for x in lines), sep="\n"
        )
    if not answers:
        logger.info("The bank has no approved answers.")


def _remove(args: Namespace) -> None:
    """Erase conversations for good, or delete approved answers."""
    _check_named(args)
    assistant = editor(args)
    logger.info(
        assistant.remove_cases(args.ids) if args.ids else assistant.remove_customer(args.customer)
    )


def _allow(args: Namespace) -> None:
    """Let later data bring back what was erased."""
    _check_named(args)
    logger.info(editor(args).allow(args.ids, args.customer or ""))


def _check_named(args: Namespace) -> None:
    if bool(args.ids) == bool(args.customer):
        raise InputError("Name either some ids, or a --customer.")


def _search(args: Namespace) -> None:
    """Show the cases that are most like a conversation."""
    from ..assistant import ReplyAssistant
    from ..assistant.sources import case_shown

    assistant = ReplyAssistant.from_pretrained(args.folder)
    cases: list[dict[str, Any]] = [
        asdict(case_shown(case, assistant.model.config, turns=2))
        for case in assistant.search_cases(chat_in(args), args.count)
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
        if args.retriever:
            use_retriever(model, args.retriever, args.encoder)
        if args.encoder and args.retriever != "faiss":
            use_encoder(model, args.encoder)
    bank = model.case_bank
    logger.info(f"Indexed {len(bank):,} cases with {bank.retriever.name}.")


def _rerank(args: Namespace) -> None:
    """Train the CCN paper's reranker on the bank, and use it from now on."""
    from ..cases import editing, use_reranker
    from ..training.reranking import NONE, train_reranker

    with editing(args.folder) as model:
        bank, is_wanted = model.case_bank, args.encoder != NONE
        use_reranker(
            model, train_reranker(bank, args.encoder, args.max_minutes) if is_wanted else None
        )
