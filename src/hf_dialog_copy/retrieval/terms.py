"""A context as the terms that the keyword back ends match."""

from functools import lru_cache
from itertools import chain

from ..text import Blank, bare_words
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
    return list(filter(None, map(_term, bare_words(text[-_CHARACTERS_PER_TURN:]))))[-_MAX_TERMS:]


def fields_of(context: Context) -> dict[str, list[str]]:
    """No term holds a space."""
    turns = [_terms(turn.content) for turn in context[-CONTEXT_TURNS:][::-1]]
    latest, previous = (turns[n] if n < len(turns) else [] for n in range(2))
    topic = list(dict.fromkeys(chain.from_iterable(turns)))[:_MAX_TERMS]
    return {"latest": latest, "previous": previous, "topic": topic}


def query_of(context: Context) -> dict[str, list[str]]:
    return {
        field: terms if field == "topic" else list(dict.fromkeys(terms))
        for field, terms in fields_of(context).items()
    }
