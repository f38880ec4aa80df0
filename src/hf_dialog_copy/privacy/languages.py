"""The languages that have a lexicon: their cue words, and which of them some texts are in."""

import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

import regex
from bm25s import stopwords

_TABLES = tomllib.loads((files(__package__) / "cues.toml").read_text(encoding="utf-8"))
LANGUAGES = tuple(_TABLES)

_TEXTS_SAMPLED, _CHARACTERS_SAMPLED = 5000, 1000
_MIN_SHARE = 0.001
_find_words = regex.compile(r"\p{L}{2,}").findall
_CHINESE_SMALL_TALK = (
    "没问题|知道|明白|可以|谢谢|感谢|再见|[你您]好|[好是对]的|[好是对嗯哦了啊吧呢]"
)
_find_content = regex.compile(
    rf"\[[\w ]+\]|{_CHINESE_SMALL_TALK}|(\p{{Han}}|\p{{L}}[\w']+|\d\w*)"
).findall


def listed(name: str, languages: Iterable[str] = LANGUAGES) -> frozenset[str]:
    """The phrases of one list in cues.toml, for these languages together."""
    lists = (_TABLES[language].get(name, "") for language in languages)
    return frozenset(phrase.strip() for its_list in lists for phrase in its_list.split(",")) - {""}


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(getattr(stopwords, _TABLES[language]["stop_words"]))


def content_words(text: str, languages: tuple[str, ...]) -> set[str]:
    """Those that are no stop words, small talk or blanks."""
    return set(_find_content(text.casefold().replace("’", "'"))) - {""} - empty_words(languages)


@cache
def empty_words(languages: tuple[str, ...]) -> frozenset[str]:
    """A short "Ja, genau" does not show its language, so every language's small talk counts."""
    return listed("small_talk").union(*map(stop_words, languages))


def languages_of(texts: Sequence[str]) -> list[str]:
    """Those of more than a few stray texts. English is among them, as its words go everywhere.

    >>> languages_of(["Wo ist meine Lampe?", "Sie ist auf dem Weg zu Ihnen."])
    ['en', 'de']
    """
    sample = texts[:: 1 + len(texts) // _TEXTS_SAMPLED]
    votes = Counter(map(_language_of, sample))
    enough = max(1, _MIN_SHARE * len(sample))
    return [language for language in LANGUAGES if language == "en" or votes[language] >= enough]


def _language_of(text: str) -> str | None:
    """The one with the most stop words, if that is two more than English. An accent is one."""
    words = set(_find_words(text[:_CHARACTERS_SAMPLED].lower()))
    counts = {language: len(words & stop_words(language)) for language in LANGUAGES}
    best = max(counts, key=counts.__getitem__)
    has_accent = not all(map(str.isascii, words))
    return best if counts[best] + has_accent >= counts["en"] + 2 else None
