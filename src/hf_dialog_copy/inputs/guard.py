"""Holds the drafts for one conversation to the wording that may be offered in it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from ..privacy import check_draft
from ..privacy.greetings import for_the_hour
from ..privacy.initials import initials_in, without_initials
from ..privacy.titles import Titles
from ..retrieval.shared import Limits
from ..text import Text
from ..text.runs import (
    BLANK,
    END,
    MARK,
    START,
    Context,
    after,
    is_skipped,
    key_at,
    key_of_word,
    runs_in,
)
from ..text.sentences import sentence_spans
from .facts import Facts

_TURNS, _CHARACTERS = 40, 3000  # whose runs may be copied, from either end of a turn
_RECENT = 3  # words, which say whether a full stop ends a sentence


class Cursor(NamedTuple):
    """Where a draft stands. A word may stand for itself, or for a blank.

    Args:
        contexts: Each way to read the last two words.
        in_blank: Those in which the last word stands for a blank.
    """

    contexts: frozenset[Context] = frozenset([START])
    in_blank: frozenset[Context] = frozenset()
    last: int = END  # the last word's own key
    recent: tuple[str, ...] = ()


class _Sources(NamedTuple):
    after: dict[Context, set[int]]
    after_word: dict[int, set[int]]
    words: frozenset[int]


class Guard:
    """Says which words may come next in a draft, and checks the finished one.

    Args:
        given: The replies of a caller's own cases.
        now: The time that a greeting should fit.
        own: Some earlier replies of the agent who will send it, if they are known.
    """

    def __init__(
        self,
        limits: Limits,
        facts: Facts,
        reply_role: str,
        given: Sequence[str] = (),
        now: datetime | None = None,
        own: Sequence[str] | None = None,
    ) -> None:
        self.limits, self._facts, self._given = limits, facts, given
        self._titles = Titles(facts.turns, facts.fields.values(), reply_role)
        self.now = now
        earlier = (turn.content for turn in facts.turns if turn.role == reply_role)
        self._initials = initials_in(earlier if own is None else own)

    @cached_property
    def _own(self) -> _Sources:
        turns = (turn.content for turn in self._facts.turns[-_TURNS:])
        texts = {part for text in turns for part in (text[:_CHARACTERS], text[-_CHARACTERS:])}
        by_context, by_word = defaultdict(set), defaultdict(set)
        for text in (*texts, *self._given, *self.limits.approved):
            for context, key in _runs_of(text):
                by_context[context].add(key)
                by_word[context[1]].add(key)
        return _Sources(by_context, by_word, frozenset(by_word) - {END})

    def _sources(self, cursor: Cursor) -> Iterable[Iterable[int]]:
        runs, own = self.limits.runs, self._own
        assert runs
        for context in cursor.contexts:
            yield (shared := runs.after(context))
            yield own.after.get(context, ())
            if BLANK in shared:
                yield own.words
        if cursor.in_blank:
            yield own.after_word.get(cursor.last, ())

    def _is_free(self, cursor: Cursor, key: int) -> bool:
        """Not a long row of marks, in which a decoder with nothing else to say would go on."""
        if key == MARK:
            return len(cursor.recent) < _RECENT or set(map(key_of_word, cursor.recent)) != {MARK}
        return any(is_skipped(context, key) for context in cursor.contexts)

    def allows(self, cursor: Cursor, word: str) -> bool:
        """Whether it may come next. "" is the end of the reply."""
        key = _key_after(cursor, word) if word else END
        if not self.limits.runs or self._is_free(cursor, key):
            return True
        return key not in self.limits.swear_keys and any(key in s for s in self._sources(cursor))

    def next_keys(self, cursor: Cursor) -> set[int]:
        """Those of all the words that `allows` would allow."""
        keys = set[int]().union(*self._sources(cursor)) - self.limits.swear_keys
        keys.update(key for key in (MARK, BLANK, END) if self._is_free(cursor, key))
        return keys | {END} if _key_after(cursor, ".") == MARK else keys

    @property
    def said_keys(self) -> frozenset[int]:
        """Those of the conversation's own words."""
        return self._own.words - self.limits.swear_keys

    def shares(self, word: str) -> bool:
        """Whether it is in any shared run of words."""
        key, runs = key_of_word(word), self.limits.runs
        return (not runs or key in runs.keys) and key not in self.limits.swear_keys

    def outdated_keys(self, cursor: Cursor) -> set[int]:
        """Those that would have come next, before the lead changed some phrase."""
        runs = self.limits.outdated
        return set[int]().union(*map(runs.after, cursor.contexts)) if runs else set()

    def start(self, begun: Sequence[str]) -> Cursor:
        return self.after(Cursor(), self._facts.delexicalised(begun))

    def after(self, cursor: Cursor, words: Iterable[str]) -> Cursor:
        runs = self.limits.runs
        for word in words:
            key, recent = _key_after(cursor, word), (*cursor.recent, word)[-_RECENT:]
            if key == MARK:
                cursor = cursor._replace(recent=recent)
                continue
            in_blank = set[Context]()
            if runs and key != END:
                in_blank.update(after(c, BLANK) for c in cursor.contexts if BLANK in runs.after(c))
                if key in self._own.after_word.get(cursor.last, ()):
                    in_blank |= cursor.in_blank
            contexts = frozenset([*(after(c, key) for c in cursor.contexts), *in_blank])
            cursor = Cursor(contexts, frozenset(in_blank), key, recent)
        return cursor

    def sound_length(self, words: Sequence[str], begun: Sequence[str], has_ended: bool) -> int:
        """How many of the `words` come before the first sentence that may not be offered."""
        every, cursor = [*begun, *words], self.start(begun)
        for start, end in sentence_spans(every):
            if end <= len(begun):
                continue
            first = max(start, len(begun))
            if self.refuses(every[start:first], every[first:end]):
                return first - len(begun)
            for word in every[first:end] if self.limits.runs else ():
                if not self.allows(cursor, word):
                    return first - len(begun)
                cursor = self.after(cursor, [word])
            if has_ended and end == len(every) and start > 0 and not self.allows(cursor, ""):
                return first - len(begun)  # no shared wording went on from there
        return len(words)

    def may_end(self, words: Sequence[str], begun: Sequence[str]) -> bool:
        return not self.limits.runs or self.allows(self.after(self.start(begun), words), "")

    def refuses(self, typed: Sequence[str], words: Sequence[str]) -> bool:
        """Whether the `words`, and not what was typed, make it swear or hold an old phrase."""
        refuses = self.limits.refuses
        if not refuses(Text([*typed, *words]).string):
            return False
        return refuses(Text(words).string) or not refuses(Text(typed).string)

    def checked(self, words: Sequence[str], begun: Sequence[str] = ()) -> list[str]:
        """The last check: the `words`, less any detail, title, initials or hour with no source."""
        if policy := self.limits.policy:
            words = check_draft(words, [*self._facts.texts(), *self.limits.approved], policy, begun)
        if not self.limits.languages:
            return list(words)
        words = without_initials(self._titles.checked(words, begun), begun, self._initials)
        return for_the_hour(words, begun, self.now)


def _key_after(cursor: Cursor, word: str) -> int:
    return key_at([*cursor.recent, word], len(cursor.recent))


@lru_cache(maxsize=2048)
def _runs_of(text: str) -> list[tuple[Context, int]]:
    return list(runs_in(Text.of(text).words))
