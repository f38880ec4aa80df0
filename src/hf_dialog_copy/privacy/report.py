"""What was blanked and what was kept, for a person to check."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ..text import Span
from .policy import Policy

_SHOWN = 30  # of each kind


def privacy_report(private: Iterable[Sequence[Sequence[Span]]], policy: Policy) -> list[str]:
    """Lines on the `private` spans of some dialogues' turns, and on what `policy` lets through."""
    counts = Counter(span.blank for turns in private for spans in turns for span in spans)
    blanks = ", ".join(f"{count:,}{blank}" for blank, count in counts.most_common())
    kept = {**policy.own, "names and terms": policy.words, "standing terms": policy.terms}
    lines = [f"  {kind}: {_some(texts)}" for kind, texts in kept.items() if texts]
    return [
        f"Blanked: {blanks or 'nothing'}",
        "Kept as the company's own (--public and --private overrule this):"
        + " nothing" * (not lines),
        *lines,
    ]


def _some(texts: Sequence[str]) -> str:
    more = len(texts) - _SHOWN
    return "; ".join(texts[:_SHOWN]) + f"; and {more:,} rarer ones" * (more > 0)
