"""What general knowledge says of a word, whatever the conversations hold.

The words come from simplemma's dictionaries, which are cased, and the names from Faker's lists.
Its French one lacks the words that never inflect, such as "très", so pyspellchecker adds those.
"""

import pkgutil
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib import import_module
from string import ascii_lowercase
from typing import Any, NamedTuple
from unicodedata import normalize

import regex
from spellchecker import SpellChecker

from .languages import listed, stop_words

_COMPOUNDING = {"de", "nl", "sv", "da", "nb"}
_MIN_COMPOUND, _MIN_PART = 12, 4  # letters. Shorter compounds are as often surnames
_MAX_WORD = 60
_STOP_WORDS_THAT_ARE_NAMES = {"will", "don", "sean"}

_MARKS = regex.compile(r"\p{M}")
_CLITICS = regex.compile(r"^(?:[cdjlmnst]|\w*qu|all|dell|nell|un)'|(?:n't|'(?:s|re|ll|ve|d|m|t))$")
_PREFIX = regex.compile(r"^(?:un|non|mis|re|pre)(?=\p{Ll}{4})")
_STRETCHED = regex.compile(r"(\p{L})\1{2,}")
_split_run_together = regex.compile(r"\.|(?<=\p{Ll})(?=\p{Lu})").split
_split_compound = regex.compile(r"[-/]").split
# JFK, DMs, PS5, 10am, 3rd, 7:45p, 16: too short, or too plain, to tell anybody apart.
_is_short_form = regex.compile(
    r"\p{Lu}{1,4}s?|(?!\p{Hangul})\w{1,2}|(?=.*\d)\w{3}"
    r"|\d[\d.,: ]*(?:\p{Ll}{0,6}|\p{Lu}{1,3})|\p{Ll}(?:\.\p{Ll})+"
).fullmatch


class Word(NamedTuple):
    """What the lexicon knows of one word, as it is spelled."""

    is_common: bool  # an ordinary word of the language, though it may be a name too: mark
    is_known: bool  # common, or else a place, brand or abbreviation: Monday, Google, JFK
    is_first_name: bool  # anywhere in the world
    is_surname: bool
    is_likely_name: bool  # more often a name than not, where it has a capital in mid-sentence
    is_place: bool
    is_never_name: bool

    @property
    def is_listed(self) -> bool:
        return self.is_first_name or self.is_surname


class Lexicon:
    """Get one from `lexicon_for`, which loads each only once."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        from simplemma.strategies.dictionaries import DEFAULT_DICTIONARY_FACTORY

        self.languages = languages
        self._lemmas = {
            code: DEFAULT_DICTIONARY_FACTORY.get_dictionary(code).get for code in languages
        }
        self._french = SpellChecker("fr").word_frequency.dictionary if "fr" in languages else {}
        stop = frozenset().union(*map(stop_words, languages)) - _STOP_WORDS_THAT_ARE_NAMES
        self._never_names = stop | listed("never_names", languages)
        self._greetings = listed("greeting", languages) | listed("naming", languages)
        self._calendar = listed("calendar", languages)
        self._usual_names = _names("first_names", listed("locales", languages))
        self.look_up = lru_cache(maxsize=2**17)(self._look_up)

    def _look_up(self, word: str) -> Word:
        word = word.replace("’", "'")
        lower, plain = word.lower(), _unaccented(word)
        if lower in self._never_names or _CLITICS.sub("", lower) in self._never_names:
            return Word(True, True, False, False, False, False, is_never_name=True)
        parts = [plain, *plain.split("-")] if word.istitle() else [plain]  # Anna-Lena
        is_first_name, is_surname = (
            len(word) > 1 and (parts[0] in names or names.issuperset(parts[1:] or parts))
            for names in (_names("first_names"), _names("last_names"))
        )
        is_short, is_place = bool(_is_short_form(word)), plain in _places()
        is_common = self._is_common(word) or lower in self._calendar
        is_likely_name = (
            (plain in self._usual_names if is_common else is_first_name or is_surname)
            and not (is_short and not word.istitle())
            and lower not in self._calendar
            and not is_place
        )
        is_known = is_common or is_short or is_place or self._is_proper(word)
        return Word(is_common, is_known, is_first_name, is_surname, is_likely_name, is_place, False)

    def _is_common(self, word: str) -> bool:
        if len(word) > _MAX_WORD:
            return False
        lower = word.lower()
        spellings = (
            lower,
            _CLITICS.sub("", lower),
            _PREFIX.sub("", word).lower(),
            *(_STRETCHED.sub(r"\1" * n, lower) for n in (1, 2)),
        )
        if any(map(self._has, spellings)) or self._is_compound(lower):
            return True
        parts = _split_compound(word)  # check-in, and/or, 16-digit
        return len(parts) > 1 and all(
            (part := self.look_up(text)).is_known and not part.is_likely_name for text in parts
        )

    def _has(self, lower: str) -> bool:
        """Whether it is a word that is written in lower case, or else a German noun."""
        if lower in self._never_names or lower in self._greetings or lower in self._french:
            return True
        is_lower = any((lemma(lower) or "").islower() for lemma in self._lemmas.values())
        return is_lower or ("de" in self._lemmas and self._is_german_noun(lower.capitalize()))

    def _is_german_noun(self, word: str) -> bool:
        """The lexicon has names too, also with a capital. Unlike nouns, they take no endings."""
        lemma, plain = self._lemmas["de"], _unaccented(word)
        if plain not in _names("first_names") and plain not in _names("last_names"):
            return bool(lemma(word))
        is_inflected = lemma(word) not in (None, word, word.removesuffix("s"))
        return is_inflected or any(lemma(word + end) == word for end in ("e", "en", "n", "es"))

    def _is_compound(self, lower: str) -> bool:
        if len(lower) < _MIN_COMPOUND or _COMPOUNDING.isdisjoint(self.languages):
            return False
        cuts = range(_MIN_PART, len(lower) - _MIN_PART + 1)
        starts = (lower[:cut] for cut in cuts if self._has(lower[cut:]))
        return any(
            self._has(word)
            for start in starts
            for word in (start, start.removesuffix("s"), start + "n", start + "en")
        )

    def _is_proper(self, word: str) -> bool:
        spellings = word, word.capitalize(), word.upper()
        return any(lemma(spelling) for lemma in self._lemmas.values() for spelling in spellings)

    def is_run_together_or_mistyped(self, word: str) -> bool:
        """Whether it is made of common words, as "SkyMiles" is, or is a slip of the finger."""
        if len(parts := _split_run_together(word)) > 1:
            looked_up = map(self.look_up, filter(None, parts))
            return all(part.is_known and not part.is_likely_name for part in looked_up)
        if not word.islower() or not word.isalpha() or len(word) > _MAX_WORD:
            return False
        return any(all(map(self._has, text.split())) for text in _edits(word))


@lru_cache(maxsize=8)
def lexicon_for(*languages: str) -> Lexicon:
    return Lexicon(languages)


def _edits(word: str) -> Iterator[str]:
    for cut in range(len(word) + 1):
        start, end = word[:cut], word[cut:]
        yield start + end[1:]
        yield start + end[1:2] + end[:1] + end[2:]
        for letter in ascii_lowercase + " ":
            yield start + letter + end
            yield start + letter + end[1:]


def _unaccented(word: str) -> str:
    return (word if word.isascii() else _MARKS.sub("", normalize("NFD", word))).lower()


def _provider(name: str) -> Any:
    return import_module(f"faker.providers.{name}").Provider


@cache
def _names(kind: str, locales: Iterable[str] = ()) -> frozenset[str]:
    """The first or last names of these locales, or else of all, in lower case and unaccented."""
    folder = import_module("faker.providers.person").__path__
    locales = locales or [module.name for module in pkgutil.iter_modules(folder)]
    lists = (getattr(_provider(f"person.{locale}"), kind) for locale in locales)
    # One locale builds its lists from others', in a property.
    return frozenset(_unaccented(n) for its in lists if isinstance(its, Iterable) for n in its)


def chinese_surnames() -> frozenset[str]:
    return _names("last_names", ("zh_CN", "zh_TW"))


@cache
def _places() -> frozenset[str]:
    """Countries, languages, capitals, US states and big cities, unless they are usual names."""
    places = [*_provider("address.en_US").states, *_provider("person").language_names]
    for country in _provider("date_time").countries:
        places += [country.name, country.capital, *(z.split("/")[-1] for z in country.timezones)]
    usual = _names("first_names", listed("locales", ["en"]))
    return frozenset(_unaccented(place.replace("_", " ")) for place in places) - usual
