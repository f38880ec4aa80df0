"""Find, retire or replace the wording that is offered."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from datetime import datetime

from ..utils.progress import logger
from .actions import action_adder, editor, one_line, reader
from .flags import text_in


def add_arguments(parser: ArgumentParser) -> None:
    action = action_adder(parser)
    listing, retire, replace, restore = map(action, (_list, _retire, _replace, _restore))
    listing.add_argument("text", metavar="TEXT", nargs="?", default="", help="words to look for")
    retire.add_argument("text", metavar="TEXT", help="a sentence, or some words of it")
    replace.add_argument("old", metavar="OLD", help="a sentence, or some words of it")
    replace.add_argument("new", metavar="NEW", help="what to offer in their place")
    restore.add_argument("text", metavar="TEXT", help="the wording that was retired or replaced")
    for edit in retire, replace, restore:
        edit.add_argument("--by", default="", metavar="NAME", help="to log (default: your login)")
    for shown in listing, action(_rules), action(_log):
        shown.add_argument("--json", action="store_true", help="print a JSON list")


def run(args: Namespace) -> None:
    args.action(args)


def _list(args: Namespace) -> None:
    """Show the phrases that are offered, or all that hold some words, with their customers."""
    phrases = reader(args).phrases(text_in(args.text))
    if args.json:
        return print(json.dumps(list(map(asdict, phrases)), ensure_ascii=False))
    logger.info("Customers  Phrase" if phrases else "No phrase was found.")
    for phrase in phrases:
        note = "" if phrase.is_offered else "  (not offered)"
        print(f"{phrase.customers:>9,}  {one_line(phrase.text)}{note}")


def _retire(args: Namespace) -> None:
    """Stop offering every sentence that holds some words."""
    done = editor(args).retire_phrase(text_in(args.text), by=text_in(args.by))
    logger.info(f"{done} `phrases restore` undoes this.")


def _replace(args: Namespace) -> None:
    """Offer new words wherever the old ones would have been."""
    done = editor(args).replace_phrase(text_in(args.old), text_in(args.new), by=text_in(args.by))
    logger.info(f"{done} `phrases restore` undoes this.")


def _restore(args: Namespace) -> None:
    """Undo `retire` or `replace`."""
    logger.info(editor(args).restore_phrase(text_in(args.text), by=text_in(args.by)))


def _rules(args: Namespace) -> None:
    """Show what is retired or replaced."""
    rules = reader(args).phrase_rules()
    if args.json:
        return print(json.dumps([rule._asdict() for rule in rules], ensure_ascii=False))
    for old, new in rules:
        print(one_line(f"{old} -> {new or '(retired)'}"))
    if not rules:
        logger.info("No phrase is retired or replaced.")


def _log(args: Namespace) -> None:
    """Show who changed the phrases and approved answers, and when."""
    changes = reader(args).changes()
    if args.json:
        return print(json.dumps([change._asdict() for change in changes], ensure_ascii=False))
    for time, by, action, subject, new in changes:
        what = f"{subject} -> {new}" if new else subject
        print(
            f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M}",
            *map(one_line, (by, action, what)),
            sep="  ",
        )
    if not changes:
        logger.info("Nothing has been changed.")
