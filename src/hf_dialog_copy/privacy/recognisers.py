"""All the recognisers together. They know the language, and nothing of the user's data."""

from collections.abc import Iterator

import regex

from ..text import Blank, Text
from .details import Cue, Detail, Kind
from .identifiers import find_identifiers, is_service_number
from .languages import listed
from .lexicon import lexicon_for
from .names import NameFinder
from .unspaced import find_unspaced

_WORDS_BEFORE = 12
_PRODUCT = regex.compile(r"(\p{L}{3,}+)-?\d\d?|\p{Lu}\d{3}")  # Win10, A380


def _owner_cue(name: str, between: str, chinese: str) -> regex.Pattern[str]:
    phrases = "|".join(map(regex.escape, sorted(listed(name))))
    return regex.compile(rf"(?:(?<!\w(?=\w))(?:{phrases})\b{between}|{chinese})\W*$", regex.I)


_OURS = _owner_cue(
    "ours",
    r"(?:,? (?:directly|anytime|a call|an email|a message|free|team|number|is|at|on|via|here"
    r"|unter|ist|an|bitte|gerne|au|à|est|le|sur|al|a|en|es|el)\b){0,4}",
    "(?:热线|客服电话|官网|我们的电话|联系我们)[是为]?",
)
_YOURS = _owner_cue("yours", r"(?: [\w-]+){0,3}", r"[您你]的\p{Han}{0,6}")
_WE = regex.compile(r"\b\L<words>\b", regex.I, words=listed("we"))
_is_role_address = regex.compile(
    r"(?i)[\w.-]*(?:support|help|info|service|care|contact|kontakt|billing|returns|sales)@"
).match


class Recognisers:
    def __init__(self, languages: tuple[str, ...]) -> None:
        self.lexicon = lexicon_for(*languages)
        self._names = NameFinder(self.lexicon)

    def find(self, text: Text) -> list[Detail]:
        """None lies within an earlier one, though they may overlap."""
        details: list[Detail] = []
        taken: set[int] = set()
        for detail in (*self._identifiers(text), *find_unspaced(text), *self._names.find(text)):
            if not taken.issuperset(places := range(detail.start, detail.end)):
                taken.update(() if detail.kind is Kind.PAIR else places)
                details.append(detail._replace(slot=self._slot(text, detail)))
        return details

    def _identifiers(self, text: Text) -> Iterator[Detail]:
        found = find_identifiers(text.string, self.lexicon.languages)
        # One long word can hold a great many matches.
        places = dict.fromkeys((*text.words_at(start, end), blank) for start, end, blank in found)
        for start, end, blank in places:
            typed, before = text.between(start, end), text.between(start - _WORDS_BEFORE, start)
            cue, kind = self._owner(typed, blank, before), Kind.IDENTIFIER
            if blank == Blank.NUMBER and self.lexicon.look_up(typed).is_common and typed.isalpha():
                continue  # "your order TODAY"
            if blank == Blank.NUMBER and cue is not Cue.YOURS and self._may_be_product(typed):
                kind = Kind.UNKNOWN
            yield Detail(start, end, kind, blank, typed, cue)

    def _may_be_product(self, code: str) -> bool:
        if not (found := _PRODUCT.fullmatch(code)):
            return False
        word = self.lexicon.look_up(found[1] or "")
        return not found[1] or (word.is_known and not word.is_listed)

    def _owner(self, typed: str, blank: str, before: str) -> Cue:
        if _OURS.search(before) or (blank == Blank.EMAIL and _is_role_address(typed)):
            return Cue.OURS
        if _YOURS.search(before):
            return Cue.YOURS
        is_offered = blank == Blank.PHONE and _WE.search(before)
        is_ours = is_offered and is_service_number(typed, self.lexicon.languages)
        return Cue.OURS if is_ours else Cue.NONE

    def _slot(self, text: Text, detail: Detail) -> str:
        """The two words before it, and whether a word follows, as in `"delay , _."`.

        A number or a handle before "Hi" must not make each greeting a slot of its own.
        """
        near = text.visible(max(0, detail.start - 6), detail.start)
        before = [text.words[place].strip() for place in near[-2:]]
        after = text.between(detail.end, detail.end + 2)[:1]
        slot = [word.lower() if self._is_plain(word) else "*" for word in before]
        return " ".join([*slot, "_" if after.isalnum() else "_."])

    def _is_plain(self, word: str) -> bool:
        if len(word) <= 1:
            return not word.isdigit()
        known = self.lexicon.look_up(word)
        return known.is_common and not (known.is_first_name and word.istitle())
