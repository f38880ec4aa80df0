"""Show how often suggestions were used, and which questions had none."""

import json
import re
import textwrap
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # a customer's text must not steer the terminal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a model folder that has been served")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> None:
    from ..assistant import ReplyAssistant

    stats = ReplyAssistant.from_pretrained(args.folder, lazy=True).stats()
    if args.json:
        print(json.dumps(asdict(stats), ensure_ascii=False))
        return
    if not stats.replies:
        print("No feedback yet. It comes from the page and from POST /v1/feedback.")
        return
    print(f"{stats.replies:,} replies were sent.")
    for name in ("accepted", "edited", "ignored", "typing_saved"):
        print(f"  {name.replace('_', ' ').capitalize():<13}{getattr(stats, name):5.1f}%")
    if stats.unanswered:
        print("\nQuestions that got no reliable suggestion, and may need an approved answer:")
    for row in stats.unanswered:
        question = textwrap.fill(_CONTROL.sub(" ", row["question"]), 150, max_lines=1)
        print(f"{row['count']:>6,}  {question}")
