"""Takes records' values out of past conversations, and leaves their fields' names."""

import json
from collections import Counter
from collections.abc import Callable, Sequence

from ..dialogue import Dialogue, Turn
from ..text import Blank, Span, Text, placeholder
from ..text.records import fields_of
from ..text.values import ValueIndex
from .policy import Policy

_SEVERAL = 3  # conversations
_NAMES_KEPT, _RECORDS_KEPT = 64, 3  # of each record, and of each turn
_UNNAMED = "value"

Found = list[tuple[int, int, list[str]]]  # each value's words, and the names that it may stand for


def delexicalised(dialogues: Sequence[Dialogue], policy: Policy | None) -> list[Dialogue]:
    """Each with a placeholder wherever a turn quotes a record, and its records without values."""
    found = [_quotes(d) if any(turn.records for turn in d.turns) else [] for d in dialogues]
    # Where two fields have one value, the one that agents quote more often is meant.
    uses = Counter(n[0] for turns in found for quotes in turns for *_, n in quotes if len(n) == 1)
    held = Counter(name for dialogue in dialogues for name in _names(dialogue))
    is_public = {name: _is_public(name, count, policy) for name, count in held.items()}

    def chosen(names: list[str]) -> str:
        name = max(names, key=uses.__getitem__)
        return placeholder(name if is_public.get(name, name.startswith("earlier")) else _UNNAMED)

    def stored(turn: Turn, quotes: Found) -> Turn:
        spans = [Span(start, end, chosen(names)) for start, end, names in quotes]
        return turn._replace(
            content=Text.of(turn.content).blanked(spans) if spans else turn.content,
            records=tuple(
                _outline(record, is_public.__getitem__) for record in turn.records[-_RECORDS_KEPT:]
            ),
        )

    return [
        dialogue._replace(turns=list(map(stored, dialogue.turns, turns))) if turns else dialogue
        for dialogue, turns in zip(dialogues, found, strict=True)
    ]


def _quotes(dialogue: Dialogue) -> list[Found]:
    """For each turn. A value that a later record has replaced gets a name that nothing fills."""
    index, latest, found = ValueIndex(), dict[str, str](), []
    for number, turn in enumerate(dialogue.turns):
        fields = [field for record in turn.records for field in fields_of(record)]
        for field in fields if number == 0 else ():  # these may have come before it
            index.add(field)
            latest[field.name] = field.value
        found.append(
            [
                (
                    start,
                    end,
                    [f.name for f in its if latest[f.name] == f.value] or ["earlier value"],
                )
                for start, end, its in index.quotes_in(Text.of(turn.content))
            ]
        )
        for field in fields:
            index.add(field)
            latest[field.name] = field.value
    return found


def _names(dialogue: Dialogue) -> set[str]:
    return {f.name for turn in dialogue.turns for r in turn.records for f in fields_of(r)}


def _is_public(name: str, conversations: int, policy: Policy | None) -> bool:
    """A key can be a customer's name. Jargon such as "sku" has to recur."""
    spans = policy.read(name)[1] if policy else []
    return all(span.blank == Blank.OMITTED and conversations >= _SEVERAL for span in spans)


def _outline(record: str, is_public: Callable[[str], bool]) -> str:
    names = [field.name for field in fields_of(record)[:_NAMES_KEPT] if is_public(field.name)]
    return json.dumps(dict.fromkeys(names), ensure_ascii=False)
