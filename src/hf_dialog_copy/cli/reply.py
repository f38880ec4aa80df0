"""Draft the next reply in a conversation."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import asdict
from datetime import datetime
from typing import Any

from ..dialogue import ASSISTANT
from ..utils.progress import logger
from .flags import add_turn_arguments, chat_in, positive, text_in


def _fact(text: str) -> tuple[str, str]:
    name, sign, value = text_in(text).partition("=")
    if not (sign and name.strip()):
        raise ArgumentTypeError("must be NAME=VALUE")
    return name.strip(), value


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError("must be a date and time, such as 2027-01-04T15:30") from None


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a model folder or Hub id")
    add_turn_arguments(parser)
    add("--typed", metavar="TEXT", help="print what comes next in a reply that begins so")
    add(
        "--fact",
        dest="facts",
        action="append",
        type=_fact,
        default=[],
        metavar="NAME=VALUE",
        help='what is known of the case, such as "customer name=Ada"; may be repeated',
    )
    add("--act", help="the dialogue act to perform (default: the model's own choice)")
    add("--agent", default="", metavar="NAME", help="who will send it, for their own wording")
    add("--now", type=_time, metavar="TIME", help="such as 2027-01-04T15:30, for a greeting to fit")
    add("--sent", metavar="TEXT", help="what the agent has just sent, to draft the next message")
    add(
        "--suggestions",
        type=positive(int),
        metavar="N",
        help="N replies, each with a confidence",
    )
    add("--explain", action="store_true", help="show where each word came from")
    add("--json", action="store_true", help='print {"reply": ...}')


def run(args: Namespace) -> None:
    from ..assistant import ReplyAssistant
    from .explanation import show_explanation

    assistant = ReplyAssistant.from_pretrained(args.folder)
    chat = chat_in(args)
    chat += [{"role": ASSISTANT, "content": text_in(args.sent)}] if args.sent else []
    options: dict[str, Any] = {
        "facts": dict(args.facts),
        "agent": text_in(args.agent),
        "now": args.now,
        "follow_up": bool(args.sent),
    }
    if args.typed is not None and not (args.suggestions or args.explain):
        completion = assistant.complete(chat, text_in(args.typed), args.act, **options)
        print(json.dumps(asdict(completion), ensure_ascii=False) if args.json else completion.text)
        return
    found = assistant.suggest(
        chat, args.suggestions or 1, args.act, text_in(args.typed or ""), **options
    )
    first = found.suggestions[0]
    if found.is_truncated:
        words = assistant.model.config.max_turn_words
        logger.warning(f"The last turn is long: the model read {words} words, from its two ends.")
    if not (args.suggestions or args.explain):
        print(json.dumps({"reply": first.reply}, ensure_ascii=False) if args.json else first.reply)
        if not first.is_reliable:
            logger.warning(f"This reply is not reliable (confidence {first.confidence:.2f}).")
    elif args.json:
        print(json.dumps(_as_json(found, args), ensure_ascii=False))
    elif args.explain:
        show_explanation(found)
    else:
        for suggestion in found.suggestions:
            mark = [] if suggestion.is_reliable else ["(not reliable)"]
            print(f"{suggestion.confidence:.2f}", *suggestion.reply.splitlines(), *mark, sep="  ")


def _as_json(found: Any, args: Namespace) -> dict[str, Any]:
    record = asdict(found)
    if not args.explain:
        del record["cases"]
        for suggestion in record["suggestions"]:
            del suggestion["words"]
    first = record["suggestions"][0]
    if not args.suggestions:
        del record["suggestions"]
    return first | record
