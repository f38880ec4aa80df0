"""Where each word came from, in a terminal."""

import re

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..assistant import SOURCES, Suggestion, Suggestions, Word

_STYLES = {
    "typed": "dim",
    "generated": "",
    "conversation": "bold green",
    "case": "bold blue",
    "record": "bold magenta",
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # a copied escape must not steer the terminal


def show_explanation(found: Suggestions) -> None:
    console = Console(highlight=False)
    for suggestion in found.suggestions:
        words = (_text(word.text, _STYLES[word.source]) for word in suggestion.words)
        console.print(Text.assemble(*words), soft_wrap=True)
        doubt = "" if suggestion.is_reliable else ": not reliable"
        kind = " ".join(filter(None, [suggestion.kind.capitalize(), suggestion.case]))
        console.print(_text(f"{kind}. Confidence {suggestion.confidence:.2f}{doubt}", "dim"), "\n")
        console.print(_table(suggestion), "")
    for number, case in enumerate(found.cases, 1):
        console.print(_text(f"Case {number}: {case.messages[-1]['content']}"), soft_wrap=True)


def _text(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub(" ", text), style)


def _table(suggestion: Suggestion) -> Table:
    shares = (Column(s.capitalize(), justify="right", header_style=_STYLES[s]) for s in SOURCES)
    table = Table(Column("Word", overflow="fold"), *shares, "Copied from", box=None, pad_edge=False)
    for word in suggestion.words:
        if word.text.strip():
            percentages = (f"{word.shares[source]:.0%}" for source in SOURCES)
            table.add_row(
                _text(word.text.strip(), _STYLES[word.source]), *percentages, _text(_named(word))
            )
    return table


def _named(word: Word) -> str:
    if (place := word.place) is None:
        return f"record, field {word.field}" if word.field else ""
    where = f"turn {place.turn + 1}" if place.case is None else f"case {place.case + 1}"
    return f"{where}, character {place.start + 1}"
