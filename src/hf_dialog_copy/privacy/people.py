"""Finds the people whom an export names, wherever a conversation mentions them."""

from collections.abc import Iterable, Iterator

import regex

from ..dialogue import Person
from ..dialogue.roles import COMMON_ROLES, usual_role
from ..text import Blank, Text, is_unspaced
from .lexicon import Lexicon

_MIN_ID = 4  # characters. A shorter id is as often a quantity
_is_an_organisation = regex.compile(
    r"(?i)\b(?:support|team|help|desk|helpdesk|services?|care|shop|store|inc|ltd|llc|gmbh)\b"
).search
_find_parts = regex.compile(r"\p{L}[\p{L}\p{M}'’-]+").findall


class KnownPeople:
    def __init__(self, people: Iterable[Person], reply_role: str, lexicon: Lexicon) -> None:
        self._anywhere: dict[str, str] = {}  # to the blank for it
        self._if_capitalised: set[str] = set()  # such as "Will" and "Rose"
        for person in people:
            is_agent = person.role == reply_role
            if is_agent and _is_an_organisation(person.name):
                continue
            parts = self._add_name(person.name, lexicon)
            if len(person.id) >= _MIN_ID and not lexicon.look_up(person.id).is_common:
                self._anywhere[person.id.casefold()] = (
                    Blank.NUMBER if person.id.isdigit() else Blank.NAME
                )
            # Agents often share the company's address.
            if person.email and (not is_agent or any(p in person.email.casefold() for p in parts)):
                self._anywhere[person.email.casefold()] = Blank.EMAIL

    def _add_name(self, name: str, lexicon: Lexicon) -> list[str]:
        parts = [] if usual_role(name) in COMMON_ROLES else _find_parts(name)
        for part in parts:
            word = lexicon.look_up(part.capitalize())
            if is_unspaced(part) or not word.is_common:
                self._anywhere[part.casefold()] = Blank.NAME
            elif not word.is_never_name:
                self._if_capitalised.add(part.casefold())
        return list(map(str.casefold, parts))

    def __bool__(self) -> bool:
        return bool(self._anywhere or self._if_capitalised)

    def blanks_in(self, text: Text) -> dict[int, str]:
        """The blank for each word that names one of them."""
        return dict(self._found(text)) if self else {}

    def _found(self, text: Text) -> Iterator[tuple[int, str]]:
        words = [word.strip() for word in text.words]
        for place, word in enumerate(words):
            if blank := self._anywhere.get(word.casefold()):
                yield place, blank
            elif word.istitle() and word.casefold() in self._if_capitalised:
                # Not "Will you...", but "Will Smith" and "Will, ...".
                opens = place == 0 or words[place - 1] in (".", "!", "?", "")
                if not (opens and "".join(words[place + 1 : place + 2]).islower()):
                    yield place, Blank.NAME
        for name in filter(is_unspaced, self._anywhere):
            for found in regex.finditer(regex.escape(name), text.string):
                yield from ((place, Blank.NAME) for place in range(*text.words_at(*found.span())))
