"""What a conversation's records say, and which blanks of a reply that fills."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from math import inf

from ..dialogue import Turn
from ..text import Blank, Text, field_in, is_blank, placeholder
from ..text.records import Field, fields_of, name_of
from ..text.values import ValueIndex
from ..text.words import join_words, split_words
from .matching import field_for

_MAX_VALUE_CHARACTERS, _MAX_FIELDS_MATCHED = 2000, 20_000


class Facts:
    """The latest value of each field."""

    def __init__(self, turns: Sequence[Turn], vocabulary: Mapping[str, int]) -> None:
        self.turns, self._vocabulary = turns, vocabulary
        self.fields = {f.name: f for turn in turns for r in turn.records for f in fields_of(r)}

    def __bool__(self) -> bool:
        return bool(self.fields)

    @cached_property
    def _usable(self) -> dict[str, Field]:
        """A customer who types a placeholder must not get its value copied back."""
        typed = {
            name_of(name)
            for turn in self.turns
            if "{{" in turn.content
            for word in Text.of(turn.content).words
            if (name := field_in(word))
        }
        return {
            name: field
            for name, field in self.fields.items()
            if 0 < len(field.value) <= _MAX_VALUE_CHARACTERS
            and not field.is_flag
            and name_of(name) not in typed
        }

    def texts(self) -> Iterator[str]:
        """All that a draft may take a detail from."""
        yield from (turn.content for turn in self.turns)
        yield from (field.value for field in self.fields.values())

    def fillings(self, words: Sequence[str]) -> dict[int, Field]:
        """For each of a reply's blanks that one field certainly fills, that field."""
        places = [n for n, word in enumerate(words) if is_blank(word)] if self else []
        found = ((place, self.filling(words, place)) for place in places)
        return {place: field for place, field in found if field}

    def filling(self, words: Sequence[str], place: int) -> Field | None:
        if name := field_in(words[place]):
            return self._usable.get(name) or self.named(name_of(name))
        before, after = Text(words[:place]).string, Text(words[place + 1 :]).string
        blank = Blank.BY_TEXT[words[place].strip()]
        return field_for(blank, before + " " * (words[place][0] == " "), after, self._by_last_word)

    def named(self, name: str) -> Field | None:
        """`{{eta}}` is "order eta" too, and the reverse, unless it could be another field."""
        if name in self._usable or name in self.fields:
            return self._usable.get(name)
        last = name.rpartition(" ")[2]
        fields = self._by_last_word.get(last, [])
        # A lone "name" or "id" could be anything's.
        fitting = [
            field
            for field in fields
            if (field.name.endswith(f" {name}") and name not in ("name", "id", "number"))
            or (name.endswith(f" {field.name}") and " " in field.name)
        ]
        return fitting[0] if len(fitting) == 1 else None

    @cached_property
    def _by_last_word(self) -> dict[str, list[Field]]:
        fields: dict[str, list[Field]] = {}
        for name, field in self._usable.items():
            fields.setdefault(name_of(name).rpartition(" ")[2], []).append(field)
        return fields

    def template_of(self, text: str) -> str:
        return join_words(self.delexicalised(split_words(text))) if self and text else text

    def delexicalised(self, words: Sequence[str]) -> list[str]:
        """Typed words as the model would have written them: with a placeholder for each value."""
        result, quotes = list(words), list(self._index.quotes_in(Text(words))) if self else []
        for start, end, fields in reversed(quotes):
            options = [placeholder(field.name) for field in fields]
            # A vocabulary has its commonest words first.
            result[start:end] = [min(options, key=lambda word: self._vocabulary.get(word, inf))]
        return result

    @cached_property
    def _index(self) -> ValueIndex:
        index = ValueIndex()
        for field in list(self._usable.values())[-_MAX_FIELDS_MATCHED:]:
            index.add(field)
        return index


def filled(words: Sequence[str], fillings: dict[int, Field]) -> list[str]:
    """The words, with each filling's value in its place."""
    return [
        " " * word.startswith(" ") + fillings[place].value if place in fillings else word
        for place, word in enumerate(words)
    ]


def as_shown(word: str) -> str:
    """A placeholder that nothing filled looks like any other blank."""
    name = field_in(word)
    return word if name is None else f"{' ' * word.startswith(' ')}[{name}]"
