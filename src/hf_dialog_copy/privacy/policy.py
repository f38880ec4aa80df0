"""What a model's data has shown to be public."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import regex

from ..text import Blank, Span, Text
from .details import Cue, Detail, Kind, find_runs, key_of
from .phrases import Declared, Phrases
from .recognisers import Recognisers
from .terms import specifics_in

_LINK_WORDS = {"http", "https", "www", "com", "org", "html", "php"}


@dataclass(frozen=True)
class Policy:
    """Every detail that the recognisers find is private, unless it is listed here.

    Args:
        languages: Those whose lexicons say what an ordinary word is.
        own: The company's own identifiers, under their blanks.
        words: Names of products and places, and other words that no lexicon has.
        name_slots: Words after which a capitalised word is a name.
        terms: The times, dates and quantities that agents always say.
        public, private: The user's own phrases, which overrule the rest. Private ones win.
    """

    languages: Sequence[str] = ("en",)
    own: dict[str, list[str]] = field(default_factory=dict)
    words: Sequence[str] = ()
    name_slots: Sequence[str] = ()
    terms: Sequence[str] = ()
    public: Phrases = field(default_factory=Phrases)
    private: Phrases = field(default_factory=Phrases)

    def to_dict(self) -> dict[str, Any]:
        return {
            "languages": list(self.languages),
            "own": self.own,
            "words": list(self.words),
            "name_slots": list(self.name_slots),
            "terms": list(self.terms),
            "public": sorted(self.public.digests),
            "private": sorted(self.private.digests),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        phrases: dict[str, Any] = {
            name: Phrases(frozenset(saved[name])) for name in ("public", "private")
        }
        return cls(**saved | phrases)

    def declaring(self, declared: Declared) -> Self:
        """With the user's phrases. One that was private, and is now named public, changes sides."""
        private = self.private.excluding(declared.public).including(declared.private)
        return replace(self, public=self.public.including(declared.public), private=private)

    @cached_property
    def recognisers(self) -> Recognisers:
        return Recognisers(tuple(self.languages))

    @cached_property
    def _own(self) -> set[tuple[str, str]]:
        return {
            (name, key_of(text, Blank.BY_TEXT[name]))
            for name, texts in self.own.items()
            for text in texts
        }

    @cached_property
    def _words(self) -> set[str]:
        return set(map(key_of, self.words))

    @cached_property
    def _name_slots(self) -> set[str]:
        return set(self.name_slots)

    @cached_property
    def _terms(self) -> set[str]:
        return set(self.terms)

    def specifics_in(
        self,
        text: Text,
        details: Sequence[Detail],
        private: list[Span],
        more_terms: Collection[str] = (),
    ) -> list[Span]:
        """Where a reply has a time, date or quantity that is not among the company's terms.

        Args:
            details, private: What has been found in it already, and so is left out here.
        """
        found = (s for s in specifics_in(text) if s.key not in self._terms)
        spans = [specific.span for specific in found if specific.key not in more_terms]
        if not spans:
            return []
        identifiers = (Span(d.start, d.end, d.blank) for d in details if d.kind is Kind.IDENTIFIER)
        taken = covered(text, self.public).union(
            *(range(s.start, s.end) for s in (*identifiers, *private))
        )
        return [span for span in spans if taken.isdisjoint(range(span.start, span.end))]

    def names_a_person(self, detail: Detail) -> bool:
        """Whether its place in the sentence says so."""
        if detail.kind in (Kind.IDENTIFIER, Kind.PAIR):
            return False
        is_in_slot = detail.slot in self._name_slots and detail.text.istitle()
        return detail.cue is Cue.PERSON or (is_in_slot and detail.key not in self._words)

    def is_private(self, detail: Detail) -> bool:
        if detail.kind is Kind.IDENTIFIER:
            return (detail.blank.strip(), detail.key) not in self._own
        if detail.kind is not Kind.UNKNOWN and self.names_a_person(detail):
            return True
        return detail.kind is not Kind.CAPITALISED and detail.key not in self._words

    def is_plain_link(self, link: str) -> bool:
        """Whether it is made of public words alone, as `help.example.com/vouchers` is."""
        runs = (run[0] for run in find_runs(link) if run[0] not in _LINK_WORDS)
        known = ((run, self.recognisers.lexicon.look_up(run)) for run in runs)
        return all(
            (word.is_known or key_of(run) in self._words) and not word.is_likely_name
            for run, word in known
        ) and not regex.search(r"\d{3}|=", link)

    def read(self, content: str) -> tuple[Text, list[Span]]:
        """A live turn's words, and where it has private ones."""
        text = Text.of(content)
        return text, self.private_in(text, self.recognisers.find(text))

    def private_in(
        self,
        text: Text,
        details: Sequence[Detail],
        names: Collection[str] = (),
        known: Mapping[int, str] | None = None,
    ) -> list[Span]:
        """Where the text has private words, in order.

        Args:
            details: What the `recognisers` find in it.
            names: The keys of words that are known to be somebody's name.
            known: The blanks for the places that are known to be private.
        """
        if not (details or known or self.private.digests):
            return []
        public, declared = covered(text, self.public), covered(text, self.private)
        blanks: dict[int, str] = {}
        # A character is private only if both of its pairs are.
        pairs = (d for d in details if d.kind is Kind.PAIR and not self.is_private(d))
        paired = {place for pair in pairs for place in range(pair.start, pair.end)}
        for detail in reversed(details):
            places = range(detail.start, detail.end)
            is_private = self.is_private(detail) or (names and detail.key in names)
            if is_private and not public.issuperset(places):
                hidden = set(places) - paired if detail.kind is Kind.PAIR else places
                blanks |= dict.fromkeys(hidden, detail.blank)
        for place, blank in (known or {}).items():
            if blanks.get(place, Blank.OMITTED) == Blank.OMITTED and place not in public:
                blanks[place] = blank
        for place in declared:
            if blanks.get(place) in (None, Blank.OMITTED, Blank.AMOUNT):
                blanks[place] = Blank.NAME
        return _spans(blanks)


def covered(text: Text, phrases: Phrases) -> set[int]:
    """The positions of the words that hold any of these phrases."""
    return {place for found in phrases.find(text.string) for place in range(*text.words_at(*found))}


def _spans(blanks: dict[int, str]) -> list[Span]:
    """Neighbouring words with the same blank make one span."""
    ordered = enumerate(sorted(blanks))
    runs = groupby(ordered, lambda item: (item[1] - item[0], blanks[item[1]]))
    places = ((blank, [place for _, place in run]) for (_, blank), run in runs)
    return [Span(run[0], run[-1] + 1, blank) for blank, run in places]
