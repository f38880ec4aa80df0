"""Finds names, and words in no lexicon, in scripts that have spaces."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from ..text import Blank, Text, is_unspaced
from .details import Cue, Detail, Kind
from .languages import listed
from .lexicon import Lexicon, Word

_MAX_NAME_WORDS = 4
_SENTENCE_ENDS = {"", ".", "!", "?", "\n", "…", '"', "“", "¿", "¡", ":", "(", ")"}
_GAPS = {",", ".", "!", ":", "-", "–", "—", "\n", "(", '"'}  # between a cue and its name
_ADDRESSING = {",", "-", "–", "—", "\n", "~", "*", "/"}  # "Sorry about that, X." or a signature
_SIGNING = "^"
_BEFORE_INITIALS = {_SIGNING, "*", "/", "-"}
_is_spaced_word = regex.compile(r" [\p{L}\p{N}]").match
_is_capitalised = regex.compile(r"(?:\p{Ll}{1,2}['’-])?\p{Lu}").match  # d'Arcy and al-Said too


def _tokens(words: Sequence[str]) -> list[str]:
    return [word.strip(" ").lower().replace("’", "'") for word in words]


def _phrases(name: str) -> frozenset[tuple[str, ...]]:
    """Every language's are used, since a lone chat in a language does not get it detected."""
    return frozenset(tuple(_tokens(Text.of(phrase).words)) for phrase in listed(name))


_NAMING, _GREETING = _phrases("naming"), _phrases("greeting")
_LAST_OF_CUES = {phrase[-1] for phrase in _NAMING | _GREETING}
_CUE_WORDS = {phrase[0] for phrase in _NAMING | _GREETING if len(phrase) == 1}
_LONGEST_CUE = max(map(len, _NAMING | _GREETING))
_PARTICLES, _AFTER_NAME = listed("particles"), listed("after_name")
_CALENDAR, _PLACE_PREFIXES = listed("calendar"), listed("place")


class NameFinder:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.things = listed("thing", lexicon.languages)
        self._is_notable = lru_cache(maxsize=2**17)(self._notable)

    def _notable(self, word: str) -> bool:
        """Whether it could start a detail. Most words cannot, and are passed over quickly."""
        if not _is_spaced_word(word) or is_unspaced(word[1]):
            return False
        known = self.lexicon.look_up(word[1:])
        could_be_name = known.is_listed or _is_capitalised(word[1:]) or not known.is_known
        return bool(could_be_name) and not known.is_never_name

    def find(self, text: Text) -> Iterator[Detail]:
        if not any(map(self._is_notable, text.words)):
            return
        line, done = _Line(text, self), 0
        for at, place in enumerate(line.places):
            if at >= done and self._is_notable(text.words[place]):
                done, detail = line.read(at)
                if detail:
                    yield detail


class _Line:
    """One text's words without its glue and spaces. `at` is a position among those."""

    def __init__(self, text: Text, finder: NameFinder) -> None:
        self.text, self.look_up, self.things = text, finder.lexicon.look_up, finder.things
        self.places = text.visible()
        words = [text.words[place] for place in self.places]
        # The empty strings stand after the end and, at negative positions, before the start.
        self.typed = [*(word.lstrip(" ") for word in words), "", "", ""]
        self.lower = [*_tokens(words), "", "", ""]

    def read(self, at: int) -> tuple[int, Detail | None]:
        """The detail that starts with this word, if any, and where to read on."""
        typed = self.typed[at]
        word, is_capitalised = self.look_up(typed), _is_capitalised(typed)
        before = self._before_particles(at)
        if word.is_common and not is_capitalised and self.lower[before - 1] not in _LAST_OF_CUES:
            return at + 1, None
        if self.lower[at] in _CUE_WORDS and (
            word.is_known or self._is_word(at + 1 + self._dot(at))
        ):
            return at + 1, None  # "Mr" or "Dear" itself

        is_named = self._follows(before, _NAMING, gaps=1)
        if self.lower[at] in _PLACE_PREFIXES and is_capitalised and not is_named:
            following = at + 1 + (len(typed) == 2 and self._dot(at))  # St. Louis
            if self.typed[following].istitle():
                return following + 1, None
        end = self._end_of_name(at, any_case=is_named or not is_capitalised)
        if self._is_person(at, end, before, word, is_named):
            is_certain = word.is_listed or (end > at + 1 and not typed.isupper())
            start = before if is_named or self._follows(before, _GREETING, gaps=1) else at
            return end, self._detail(
                start, end, Kind.NAME if is_certain else Kind.UNKNOWN, Cue.PERSON
            )
        cue = Cue.THING if self._is_thing(at) else Cue.NONE
        if self._is_name(at, end, word):
            return end, self._detail(at, end, Kind.NAME, cue)
        if not word.is_known:
            return at + 1, self._detail(at, at + 1, Kind.UNKNOWN, cue)
        if (
            self._is_mid_sentence_capital(at)
            and not word.is_place
            and self.lower[at] not in _CALENDAR
        ):
            return at + 1, self._detail(at, at + 1, Kind.CAPITALISED, cue)
        return at + 1, None

    def _is_person(self, at: int, end: int, before: int, word: Word, is_named: bool) -> bool:
        """Whether the words around it say that it is somebody's name."""
        typed, previous = self.typed[at], self.lower[at - 1]
        is_closed = end > at + 1 or not self._is_word(end) or self.lower[end] in _AFTER_NAME
        if any(map(str.isdigit, typed)):
            return is_named and not typed.isdigit()  # a user name
        if not _is_capitalised(typed):
            if is_named:
                return word.is_listed or not word.is_common
            is_greeted = self._follows(before, _GREETING, gaps=1)
            if word.is_common:
                return is_greeted and word.is_likely_name and is_closed
            return is_greeted and (word.is_likely_name or (not word.is_known and is_closed))
        if is_named:
            return True
        is_long = len(typed) > (3 if previous in _BEFORE_INITIALS else 2)
        if typed.isupper() and word.is_known and not (word.is_first_name and is_long):
            return False  # initials, or shouting
        if previous == _SIGNING:
            return True
        could_be = word.is_listed if word.is_common else True
        if self._follows(before, _GREETING, gaps=0):
            return could_be and (is_closed or not word.is_common or word.is_likely_name)
        is_sure = word.is_likely_name or not word.is_known
        if self._follows(before, _GREETING, gaps=3) and (is_closed or not word.is_common):
            return is_sure or (could_be and is_closed and self.lower[at - 1] in _ADDRESSING)
        if self.lower[at] in _CALENDAR:
            return False
        if previous in _ADDRESSING and not self._is_word(end):
            in_list = previous == "," and self._is_mid_sentence_capital(at - 2)
            return (
                word.is_likely_name and word.is_first_name
                if in_list
                else is_sure or word.is_first_name
            )
        is_sure = is_sure or (word.is_first_name and not word.is_place)
        return is_sure and self._starts_sentence(at) and self.lower[end] in (",", "here")

    def _is_name(self, at: int, end: int, word: Word) -> bool:
        """Whether it is a name by the lists alone."""
        if not _is_capitalised(self.typed[at]):
            return word.is_likely_name and word.is_first_name and not word.is_common
        if end > at + 1 and (word.is_first_name or not word.is_known):
            last = self.look_up(self.typed[end - 1])
            if (
                (not last.is_known and not self.typed[end - 1].isupper())
                or last.is_likely_name
                or (word.is_likely_name and last.is_surname)
            ):
                return True
        is_plain_start = self._starts_sentence(at) and self.lower[end] not in _AFTER_NAME
        return word.is_likely_name and not (word.is_common and is_plain_start)

    def _end_of_name(self, at: int, any_case: bool) -> int:
        """The position after the initials, particles and surnames that follow a first name."""
        end = following = at + 1
        while following < at + _MAX_NAME_WORDS + 2 and self._is_word(following):
            typed = self.typed[following]
            if self.lower[following] in _PARTICLES or (len(typed) == 1 and typed.isupper()):
                following += 1 + (len(typed) == 1 and self._dot(following))
                continue
            word = self.look_up(typed)
            if typed.isupper() != self.typed[at].isupper() and word.is_known:
                break
            if _is_capitalised(typed):
                fits = word.is_surname or not word.is_common or not self._is_word(following + 1)
                fits = fits or word.is_likely_name
            else:
                fits = any_case and (word.is_surname or not word.is_known or word.is_likely_name)
            if not fits or word.is_never_name or not typed[-1].isalpha():
                break
            if self.lower[following] in _CALENDAR or any(map(str.isdigit, typed)):
                break
            end = following = following + 1
        return end

    def _before_particles(self, at: int) -> int:
        first = max(0, at - _MAX_NAME_WORDS)
        while at > first and self.lower[at - 1] in _PARTICLES:
            at -= 1
        return at

    def _follows(self, at: int, cues: frozenset[tuple[str, ...]], gaps: int) -> bool:
        """Whether one of the `cues` stands before it, with at most `gaps` marks between."""
        for end in range(at, max(0, at - gaps - 1), -1):
            last = self.lower[end - 1]
            starts = range(max(0, end - _LONGEST_CUE), end) if last in _LAST_OF_CUES else ()
            if any(tuple(self.lower[start:end]) in cues for start in starts):
                return True
            if last not in _GAPS:
                break
        return False

    def _is_thing(self, at: int) -> bool:
        if self.lower[at + 1] == "'s":
            return False
        for before in range(at - 1, at - 2 - _MAX_NAME_WORDS, -1):  # "the Grand Hyatt Austin"
            if self.lower[before] in self.things:
                return True
            if not self._is_mid_sentence_capital(before):
                break
        return False

    def _is_word(self, at: int) -> bool:
        return self.typed[at][:1].isalpha() and not is_unspaced(self.typed[at])

    def _dot(self, at: int) -> bool:
        return self.typed[at + 1] == "."

    def _starts_sentence(self, at: int) -> bool:
        return self.lower[at - 1] in _SENTENCE_ENDS

    def _is_mid_sentence_capital(self, at: int) -> bool:
        return self.typed[at].istitle() and not self._starts_sentence(at)

    def _detail(self, start: int, end: int, kind: Kind, cue: Cue) -> Detail:
        first, last = self.places[start], self.places[end - 1] + 1
        typed = self.text.between(first, last)
        blank = Blank.NAME
        if kind is Kind.UNKNOWN and cue is not Cue.PERSON and not _is_capitalised(typed):
            blank = Blank.OMITTED
        if any(map(str.isdigit, typed)):
            blank = Blank.NUMBER
        return Detail(first, last, kind, blank, typed, cue)
