"""The last check on a draft: it may hold only this conversation's details, and the company's."""

from collections.abc import Iterable, Sequence

from ..text import Blank, Text
from .details import find_runs
from .policy import Policy

_NOT_PERSONAL = (Blank.AMOUNT, Blank.OMITTED)


def check_draft(
    words: Sequence[str], conversation: Iterable[str], policy: Policy, begun: Sequence[str] = ()
) -> list[str]:
    """The `words`, with a blank for the first word of a stranger's detail and "" for its others.

    Args:
        conversation: The texts that the draft may take details from.
        begun: The words before the draft, which a person has typed.
    """
    text, checked = Text([*begun, *words]), [*begun, *words]
    found = policy.private_in(text, policy.recognisers.find(text))
    spans = [span for span in found if span.end > len(begun) and span.blank not in _NOT_PERSONAL]
    said = "".join(map(_searchable, [*conversation, Text(begun).string])) if spans else ""
    for start, end, blank in spans:
        detail = text.between(start, end)
        parts = detail.split() if blank == Blank.NAME else [detail]  # a name may come in parts
        if not all(_searchable(part) in said for part in parts):
            start = max(start, len(begun))
            checked[start:end] = [blank, *[""] * (end - start - 1)]
    return checked[len(begun) :]


def _searchable(text: str) -> str:
    """Its letters and digits, such that only whole words can be found in it."""
    return f"|{'|'.join(run[0] for run in find_runs(text))}|"
