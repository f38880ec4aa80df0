"""Show how often suggestions were used, and which questions had none."""

import json
import textwrap
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from .actions import one_line, reader

_OUTCOMES = "accepted", "edited", "ignored", "typing_saved"
_DAYS_SHOWN = 14


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a model folder that has been served")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> None:
    stats = reader(args).stats()
    if args.json:
        print(json.dumps(asdict(stats), ensure_ascii=False))
        return
    if not stats.replies:
        print("No feedback yet. It comes from the page and from POST /v1/feedback.")
        return
    print(f"{stats.replies:,} replies were sent.")
    for name in _OUTCOMES:
        print(f"  {name.replace('_', ' ').capitalize():<13}{getattr(stats, name):5.1f}%")
    days = list(stats.by_day.items())[-_DAYS_SHOWN:]
    for title, rows in ("Day", days), ("Agent", list(stats.by_agent.items())):
        if any(name for name, _ in rows):
            print(f"\n{title:<20}Replies  Accepted    Edited   Ignored     Saved")
            for name, row in rows:
                shares = "".join(f"{getattr(row, outcome):9.1f}%" for outcome in _OUTCOMES)
                print(f"{one_line(name) or '(not named)':<20}{row.replies:>7,}{shares}")
    if stats.unanswered:
        print("\nQuestions that got no reliable suggestion, and may need an approved answer:")
    for group in stats.unanswered:
        question = textwrap.fill(one_line(group["question"]), 150, max_lines=1)
        print(f"{group['count']:>6,}  {question}")
