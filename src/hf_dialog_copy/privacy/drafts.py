"""The last check on a draft: it may hold only this conversation's details, and the company's."""

from collections.abc import Iterable, Sequence

from ..text import Blank, Text
from .details import find_runs
from .policy import Policy
from .terms import is_stated

_CHARACTERS = 20_000  # of each text, from its end, that are searched for a specific


def check_draft(
    words: Sequence[str], conversation: Iterable[str], policy: Policy, begun: Sequence[str] = ()
) -> list[str]:
    """The `words`, less any stranger's detail, and any time, date or quantity that is made up.

    Each gets a blank for its first word, and "" for its others.

    Args:
        conversation: The texts that the draft may take details from.
        begun: The words before the draft, which a person has typed.
    """
    text, checked = Text([*begun, *words]), [*begun, *words]
    details = policy.recognisers.find(text)
    private = policy.private_in(text, details)
    specifics = policy.specifics_in(text, details, private)
    spans = [s for s in (*private, *specifics) if s.end > len(begun) and s.blank != Blank.OMITTED]
    texts = [*conversation, Text(begun).string] if spans else []
    said = "".join(map(_searchable, texts)) if private else ""
    for span in spans:
        start, end, blank = span
        detail = text.between(start, end)
        if span in specifics or blank == Blank.AMOUNT:
            has_source = is_stated(detail, (its[-_CHARACTERS:] for its in texts))
        else:
            parts = detail.split() if blank == Blank.NAME else [detail]  # a name may come in parts
            has_source = all(_searchable(part) in said for part in parts)
        if not has_source:
            start = max(start, len(begun))
            checked[start:end] = [blank, *[""] * (end - start - 1)]
    return checked[len(begun) :]


def _searchable(text: str) -> str:
    """Its letters and digits, such that only whole words can be found in it."""
    return f"|{'|'.join(run[0] for run in find_runs(text))}|"
