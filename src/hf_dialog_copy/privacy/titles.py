"""Takes "sir", "madam", "Mr" and "Mrs" out of a draft, unless the conversation supports them."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import regex

from ..dialogue import Turn
from ..text import Blank, Text
from ..text.records import Field

_MALE, _FEMALE = "male", "female"
_GENDERS = {
    **dict.fromkeys(["sir", "mr", "mister", "herr", "monsieur", "señor", "先生"], _MALE),
    **dict.fromkeys(["madam", "ma'am", "maam", "mam", "mrs", "ms", "miss"], _FEMALE),
    **dict.fromkeys(["frau", "madame", "señora", "女士"], _FEMALE),
}
_MARITAL = {"mrs", "miss"}  # a woman's title says more than her gender does
_IN_A_FIELD = {"m": _MALE, "man": _MALE, "male": _MALE, "男": _MALE}
_IN_A_FIELD |= {"f": _FEMALE, "woman": _FEMALE, "female": _FEMALE, "女": _FEMALE}

# "MS Word", "5 ms", "I miss it" and "女士外套" hold none.
_TITLE = (
    r"(?:\b(?P<title>(?i:sir|madame?|ma['’]?am|mam|mister|monsieur|señora?))\b"
    r"|\b(?P<title>[Mm]rs?|Ms|MRS|MR(?=\.? (?:[\[{]|\p{Lu}{2})))\b\.?"
    r"|\b(?P<title>Miss|Herr|Frau)(?= [\p{Lu}\[{])"
    r"|(?P<title>先生|女士)(?=\P{Han}|[您你我请]|$))"
)
# A list of them, as in "Dear Sir or Madam", assumes nothing.
_ANY = r"\b(?i:sir|madam|ma['’]am|mrs?|ms|miss)\b\.?"
_EITHER = rf"{_ANY}(?:(?:,? or |, | ?/ ?){_ANY})+(*SKIP)(*FAIL)"
_find_titles = regex.compile(f"{_EITHER}|{_TITLE}").finditer
_find_own_titles = regex.compile(
    r"(?:(?i:\b(?:this is|it['’]?s|i['’]?m|i am|name is|name:|call me|regards,?|sincerely,?"
    rf"|hier ist|ich bin|je suis|soy(?: el| la)?)\s+){_TITLE}(?! \w+['’]s)"
    rf"|(?m:^){_TITLE}(?=(?: \p{{Lu}}\w+){{1,3}}(?: here| speaking|\.?(?m:$)))"
    rf"|我[是叫]\w{{1,2}}{_TITLE})"
).finditer
_is_the_customers = regex.compile(
    r"(?:(?:customer|client|user|contact|requester|passenger) )?"
    r"(?:title|salutation|honorific|gender|sex|(?:full |last )?name)|customer|client|passenger"
).fullmatch
_name_after = regex.compile(r" \w+").match
_is_a_salutation = regex.compile(r"(?ri)\bdear \Z").match
_CHARACTERS = 4000  # of each turn, from either end


def _title_of(found: regex.Match) -> str:
    return found["title"].lower().replace("’", "'")


class Titles:
    """Those that one conversation supports.

    A customer who calls the agent "sir", or who speaks of a Mr Hale, says nothing of themselves.
    """

    def __init__(self, turns: Sequence[Turn], fields: Iterable[Field], reply_role: str) -> None:
        self._turns, self._fields, self._reply_role = turns, fields, reply_role

    @cached_property
    def _known(self) -> set[str]:
        """Titles, and genders. The customer's own word and the facts overrule an agent's."""
        told, used = set[str](), set[str]()
        for role, text, *_ in self._turns:
            is_agents = role == self._reply_role
            for part in {text[:_CHARACTERS], text[-_CHARACTERS:]}:
                found = _find_titles(part) if is_agents else _find_own_titles(part)
                (used if is_agents else told).update(map(_title_of, found))
        for field in (field for field in self._fields if _is_the_customers(field.name)):
            value = field.value.strip().lower()
            first = regex.split(r"[. ]", value)[0]
            told.update(filter(None, [first if first in _GENDERS else _IN_A_FIELD.get(value)]))
        genders = {_GENDERS.get(word, word) for word in told or used}
        return (told or used) | genders if len(genders) == 1 else set()

    def _supports(self, found: regex.Match) -> bool:
        title = _title_of(found)
        if title in self._known or (title not in _MARITAL and _GENDERS[title] in self._known):
            return True
        name = _name_after(found.string, found.end())
        return name is not None and any(found[0] + name[0] in turn.content for turn in self._turns)

    def checked(self, words: Sequence[str], begun: Sequence[str] = ()) -> list[str]:
        """The `words`, with "" for each other title, and for the comma that set it off."""
        text, kept = Text([*begun, *words]), [*begun, *words]
        for found in _find_titles(text.string):
            start, end = text.words_at(*found.span())
            if end <= len(begun) or self._supports(found):
                continue
            start, before = max(start, len(begun)), text.string[: found.start()]
            kept[start:end] = [""] * (end - start)
            following = text.visible(end, end + 4)
            if _name_after(text.string, found.end()) and found[0] != found[0].lower():
                continue
            if _is_a_salutation(before):
                kept[start] = Blank.NAME
            elif start > len(begun) and kept[start - 1] in (",", "，"):
                is_between = following and kept[following[0]] in (",", "，")
                is_last = not following or not kept[following[0]][-1:].isalnum()
                kept[start - 1] = "" if is_between or is_last else kept[start - 1]
            elif regex.search(r"(?r)(?:^|[.!?。！？\n])\s*\Z", before) and len(following) > 1:
                first = next((n for n in following if kept[n][-1:].isalnum()), following[0])
                word = kept[first][:2].upper() + kept[first][2:]
                kept[start : first + 1] = [word, *[""] * (first - start)]
        return kept[len(begun) :]
