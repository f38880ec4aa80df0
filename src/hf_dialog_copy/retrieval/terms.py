"""A context as the terms that the keyword back ends match."""

from functools import lru_cache
from itertools import chain

from ..words import Blank, split_words
from .retriever import CONTEXT_TURNS, Context

# The latest turns say most about the next reply, and the earlier ones say what it is about.
FIELD_WEIGHTS = {"latest": 1.0, "previous": 0.5, "topic": 0.3}

_CHARACTERS_PER_TURN = 400  # from its end
_MAX_TERMS = 300  # in a field, so that a query stays under Lucene's limit of 1,024 clauses


@lru_cache(maxsize=65_536)
def _term(word: str) -> str | None:
    bare = "".join(word.split()).casefold()
    is_term = bare == "?" or (any(map(str.isalnum, bare)) and f" {bare}" != Blank.OMITTED)
    return bare if is_term else None


@lru_cache(maxsize=4096)  # the cases of one dialogue share most of their turns
def _terms(text: str) -> list[str]:
    return [term for word in split_words(text) if (term := _term(word))][-_MAX_TERMS:]


def field_of(context: Context, field: str) -> list[str]:
    """No term holds a space."""
    turns = {"latest": context[-1:], "previous": context[-2:-1], "topic": context[-CONTEXT_TURNS:]}
    terms = chain.from_iterable(
        _terms(t.content[-_CHARACTERS_PER_TURN:]) for t in turns[field][::-1]
    )
    return list(dict.fromkeys(terms) if field == "topic" else terms)[:_MAX_TERMS]


def query_of(context: Context) -> dict[str, list[str]]:
    return {field: list(dict.fromkeys(field_of(context, field))) for field in FIELD_WEIGHTS}
