"""Makes a greeting or a wish fit the hour. A past reply has the time of day that it was sent at."""

from collections.abc import Sequence
from datetime import datetime

import regex

from ..text import Text
from .languages import listed

_ANY, _MORNING, _AFTERNOON, _EVENING = range(4)
_PART_BY_HOUR = [_ANY] * 4 + [_MORNING] * 8 + [_AFTERNOON] * 6 + [_EVENING] * 6


def _table(name: str) -> dict[str, list[str]]:
    """For each form that names a time of day, the forms of its row."""
    rows = [[form.strip() for form in row.split("/")] for row in sorted(listed(name))]
    return {form.lower(): row for row in rows for form in row[1:] if form != row[_ANY]}


_OPENING, _GREETINGS, _WISHES = map(_table, ("opening_by_hour", "by_hour", "wishes_by_hour"))
# "Evening Standard", "a good night's sleep" and "a good morning flight" are none of these.
_find_forms = regex.compile(
    r"(?i)(?<=^ ?)(?P<opening>\L<opening>)(?=,? \[|[!.])"
    r"|(?<![\p{L}/]|\b(?:an?|the) )(?P<greeting>\L<greetings>)(?![\p{Latin}/]|吗)"
    r"|\b(?P<wish>\L<wishes>)(?![\p{L}'’/]| (?!ahead|and|too)(?-i:\p{Ll}))",
    opening=_OPENING,
    greetings=_GREETINGS,
    wishes=_WISHES,
).finditer


def part_of_day(now: datetime | None) -> int:
    return _PART_BY_HOUR[now.hour] if now else _ANY


def for_the_hour(words: Sequence[str], begun: Sequence[str], now: datetime | None) -> list[str]:
    """The `words`, which follow those that were `begun`. Without `now`, they name no time of day.

    >>> words = Text.of("Good morning! Have a nice evening.").words
    >>> Text(for_the_hour(words, [], None)).string
    ' Hello! Have a nice day.'
    >>> Text(for_the_hour(words, [], datetime(2027, 1, 4, 15))).string
    ' Good afternoon! Have a nice afternoon.'
    """
    text, fitted = Text([*begun, *words]), [*begun, *words]
    for found in _find_forms(text.string):
        (start, end), old = text.words_at(*found.span()), found[0]
        rows = _GREETINGS | _WISHES | (_OPENING if start == len(begun) == 0 else {})
        row = rows.get(old.lower())
        if row and (form := row[part_of_day(now)]).lower() != old.lower():
            new = Text.of(_cased_like(form, old)).words
            if fitted[start : len(begun)] == new[: max(0, len(begun) - start)]:
                last = end - start - 1  # each word keeps its place, so that its origin does too
                fitted[start:end] = [*new[:last], *[""] * (last - len(new)), "".join(new[last:])]
    return fitted[len(begun) :]


def _cased_like(form: str, old: str) -> str:
    if old.isupper():
        return form.upper()
    if old.istitle() and " " in old:
        return form.title()
    return form[0].upper() + form[1:] if old[0].isupper() else form
