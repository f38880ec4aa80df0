"""Which field a blank such as `[name]` asks for, by the words around it.

A wrong value looks as sure as a right one. So any doubt leaves the blank for the agent.
"""

from collections.abc import Mapping, Sequence

import regex

from ..privacy.lexicon import lexicon_for
from ..text import Blank
from ..text.records import Field

Fields = Mapping[str, Sequence[Field]]  # by the last word of their names

_CUSTOMER = "customer user client requester contact visitor passenger buyer 客户"
_AGENT = "agent assignee operator rep signature 客服"
# The last words of the names of fields of each kind.
_KINDS = {
    Blank.NAME: "name",
    Blank.PHONE: "phone telephone tel mobile hotline number 电话",
    Blank.EMAIL: "email mail address 邮箱",
    Blank.LINK: "link url website",
    Blank.ADDRESS: "address street 地址",
    Blank.AMOUNT: "amount total price cost balance fee refund",
    Blank.DATE: "date day eta",
    Blank.TIME: "time eta",
    Blank.NUMBER: "number id code reference no",
}
_FORMS = {
    Blank.PHONE: r"\+?[\d ().-]{7,25}",
    Blank.EMAIL: r"\S+@\S+",
    Blank.LINK: r"[^\s@]+\.[^\s@]+",
    Blank.ADDRESS: r"[^@]+",
    Blank.AMOUNT: r"\p{Sc}? ?\d[\d.,]*",
    Blank.DATE: r"(?!\d\d?(?::\d\d)? ?(?i:[ap]m)?$).+",
    Blank.TIME: r"\d\d?(?:[:.h]\d\d)? ?(?i:[ap]\.?m\.?)?",
}
_PHONE_WORDS = frozenset(_KINDS[Blank.PHONE].split()) - {"number"}
# How a reply speaks of what a field's name calls so.
_ARRIVES = "arriv|deliver|reach|expect"
_SPOKEN = {"eta": _ARRIVES, "delivery": _ARRIVES, "arrival": _ARRIVES, "order": "ordered|placed"}


def _search(pattern: str, text: str) -> bool:
    return bool(regex.search(pattern, text, regex.I))


def field_for(blank: str, before: str, after: str, fields: Fields) -> Field | None:
    before = before[-200:]
    if blank == Blank.NAME and (whose := _whose_name(before, after)):
        return _name_of(whose, fields)
    sentence = regex.split(r"[.!?\n]\s", before)[-1]
    kind = _KINDS[blank].split()
    # "Your courier is [name]" and "order [number]" can be filled from a bare "courier" or "order".
    bare = regex.findall(r"\w+", sentence.lower())[-2:] * (blank in (Blank.NAME, Blank.NUMBER))
    fitting = [
        field
        for last in dict.fromkeys([*kind, *bare])
        for field in fields.get(last, ())
        if _has_form(field, blank) and _is_asked_for(field, blank, sentence)
    ]
    is_alone = blank.strip() not in before + after
    fitting = [field for field in fitting if is_alone or _qualifiers(field, blank)]
    if len({field.value for field in fitting}) != 1:
        return None
    if blank == Blank.AMOUNT:  # the reply has a sign of its own
        sign, digits = regex.split(r"(?=\d)", fitting[0].value, maxsplit=1)
        return (
            fitting[0]._replace(value=digits) if sign.strip() in before[-2:] + after[:2] else None
        )
    return fitting[0]


def _has_form(field: Field, blank: str) -> bool:
    is_phone = not _PHONE_WORDS.isdisjoint(field.name.split())
    if blank == Blank.NUMBER:
        return any(map(str.isdigit, field.value)) and not is_phone
    return bool(regex.fullmatch(_FORMS.get(blank, ".+"), field.value)) and (
        is_phone or blank != Blank.PHONE
    )


def _qualifiers(field: Field, blank: str) -> list[str]:
    """The words of its name that say whose it is, or what it is of."""
    generic = set(_KINDS[blank].split()) - {"eta", "total", "balance", "fee", "refund"}
    return [word for word in field.name.split() if word not in generic and not word.isdigit()]


def _is_asked_for(field: Field, blank: str, sentence: str) -> bool:
    qualifiers = _qualifiers(field, blank)
    if not qualifiers:
        return blank not in (Blank.NAME, Blank.NUMBER)
    word, kind = regex.escape(qualifiers[-1]), _KINDS[blank].replace(" ", "|")
    if blank == Blank.NAME:
        return _search(rf"\b{word}(?:'s name)?(?: is|,|:)? $", sentence)
    if blank == Blank.NUMBER:
        return _search(rf"\b{word}(?: (?:{kind})\.?(?:(?: for .*)? is|:)?)? ?#? ?$", sentence)
    if blank in (Blank.DATE, Blank.TIME, Blank.AMOUNT):
        return _search(rf"\b(?:{_SPOKEN.get(word, word)})\w*(?:\W+\w+){{0,3}}\W*$", sentence)
    if qualifiers[0] in _CUSTOMER.split():
        to_you = rf"(?:call|ring|text|contact|reach|e-?mail) you|your (?:\w+ )?(?:{kind})"
        is_sent = _search(r"\b(?:sen[dt]|way|ship|deliver).* to $", sentence)
        return (is_sent or _search(to_you, sentence)) and not _search(
            r"\b(?:us|our|them|please|back)\b", sentence
        )
    return _search(rf"\b{word}", sentence)


def _whose_name(before: str, after: str) -> str | None:
    is_last = not regex.match(r"[ .]*[^ .\n]", after)
    signs = r"(?:\n|[\^*~]|(?:^|[\s.!?])[-–—/]|(?:regards|sincerely|grüßen?|cordialement),?) *$"
    introduces = (
        r"\b(?:my name is|i['’]m|i am|mein name ist|je m['’]appelle|me llamo) $|我[是叫] ?$"
    )
    if is_last and _search(signs, before):
        return _AGENT
    if _search(introduces, before) or regex.match(r" (?:here|speaking)\b", after):
        return _AGENT
    if _search(r"\bthis is $", before):
        return _AGENT if regex.match(r" from|[,.!]", after) else None
    greets = (
        r"\b(?:hi|hello|hey|dear|welcome(?: back)?|sorry|morning|afternoon|evening|hallo|liebe[r]?"
        r"|bonjour|hola)(?: there)?[,!]? $|(?:您好|你好|抱歉|尊敬的|亲爱的)[，,]? ?$"
    )
    # "Thanks, X" with nothing after it may be a signature.
    addresses = _search(r"(?:^|(?-i:\b\p{Ll}+),|\bthank(?:s| you),?) ?$", before)
    is_addressed = addresses and regex.match(r"[.!?,]", after)
    return _CUSTOMER if _search(greets, before) or is_addressed else None


def _name_of(whose: str, fields: Fields) -> Field | None:
    """Their first name if it is given, or else their whole name."""
    owners = whose.split()
    named = [field for last in ("name", *owners) for field in fields.get(last, ())]
    named = [field for field in named if not regex.search(r"[\d@]", field.value)]
    for ending in (" first name", " name", " full name", ""):
        names = [owner + ending for owner in owners]
        found = [f for f in named if any(f" {f.name}".endswith(f" {name}") for name in names)]
        if whose == _CUSTOMER and not found:
            found = [f for f in named if f.name == ending.strip() and _is_a_persons(f.value)]
        if found:
            return found[0] if len({field.value for field in found}) == 1 else None
    return None


def _is_a_persons(name: str) -> bool:
    """A record's bare "name" may be a hotel's."""
    first, *others = map(lexicon_for("en").look_up, name.split())
    return first.is_first_name and all(word.is_listed or not word.is_common for word in others)
