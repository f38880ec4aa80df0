"""Finds what is a detail by its form: links, addresses of all kinds, numbers, codes and amounts."""

import re
from collections.abc import Iterator
from contextlib import suppress

import phonenumbers
import regex

from ..text import Blank
from .languages import listed

Match = tuple[int, int, str]  # where in the text, and the blank for it

_ANY = r"[^\s<>\"\p{Han}，。！？、；]"
_LINK_END = rf"(?:{_ANY}*[[\w/=]--\p{{Han}}])?"
_DOMAINS = "com|org|net|edu|gov|io|info|app|co|uk|de|fr|es|cn|eu|ly"
_AT = r"(?: ?[\[({<] ?(?i:at|ät|arroba) ?[\])}>] ?| @ ?|@ )"
_DOT = r"(?: ?[\[({<] ?(?i:dot|punkt|point|punto|\.) ?[\])}>] ?| (?i:dot|punkt|punto) )"
_LABEL = r"[[\w+%'’-]--\p{Han}]{1,64}+"
_MAILBOX = rf"(?<![[\w.+-]--\p{{Han}}]){_LABEL}(?:(?:\.|{_DOT}){_LABEL}){{0,4}}"
_DIGIT_WORD = r"(?i:zero|oh|one|two|three|four|five|six|seven|eight|nine|double)"

_TITLE = r"\p{Lu}[\p{L}'’.-]{0,30}"
_WORD = r"[\p{L}'’.-]{1,30}"
_HOUSE = r"\d{1,5}\p{L}?(?:[-/]\d{1,4})?"
_PLAIN_STREET = "street|avenue|ave|road|rd|boulevard|blvd|lane|terrace|crescent|parkway|mews"
_STREET = (
    f"{_PLAIN_STREET}|st|ln|drive|dr|way|place|pl|square|sq|highway|hwy|pkwy|circle|close|court|ct"
    "|gardens?|grove|hill|park|row|walk|view|green|rise|vale|wharf|quay|parade|plaza|trail|loop"
    "|bank|end|mead|chase|circus|villas|mansions|alley|heights|meadows?|ridge|cottages|croft|yard"
    "|fields|broadway|real|expressway|freeway"
)
_GERMAN_STREET = r"stra(?:ß|ss)e|str\.?|weg|platz|allee|gasse|damm|ufer|chaussee|straat|laan|gracht"
_FRENCH_STREET = "rue|avenue|av|boulevard|bd|impasse|chemin|allée|quai|route|cours|place(?= d)"
_SPANISH_STREET = r"calle|avenida|avda\.?|av\.|paseo|plaza|carrera|camino|rua|viale|piazza"
_LINKING = r"(?:(?:de|du|des|del|la|le|las|los|da|do) |[dl]['’]){0,2}"
_LIVES_AT = (
    r"\b(?i:(?:live|living|lives|moved|reside) (?:at|on|to)|address(?: is|:)|wohne(?: in der| am)?"
    r"|adresse(?: ist| est| ?:)|j['’]habite(?: au)?|vivo en|dirección(?: es|:)) "
)
_CHINESE_WORD = r"[\p{Han}--[您你我他她的是了在会已先女吗呢啊吧和请说想要住给到至往]]"
_CODE_FOLLOWS = (
    r"\b(?i:order|ticket|case|account|booking|reservation|confirmation|reference|ref|locator|pnr|id"
    r"|pin|code|cvv|cvc|password|passcode|ending(?: in| with)?|serial|tracking)"
    r"(?i: (?:number|no\.?|code|ref|reference))?(?: is| ?[:#])? ?#?"
)
_BIRTH = r"\b(?i:born(?: on)?|date of birth(?: is)?|birthday is|dob(?: is)?):? "
_UNIT = r"(?i:[ap]m?|st|nd|rd|th|s|h|hrs?|hours?|mins?|days?|k|kg|g|lbs?|[kcm]?m|ft|[mgt]b|x|ish)"
_HARMLESS_NUMBER = regex.compile(
    r"20[0-3]\d(?:[-/](?:20)?[0-3]\d)?|[1-9]\d?0{2,}|[1-9]\d{0,2}(?:[,. ]000)+|[1-9],\d00"  # round
    r"|(?:[012]?\d[.:h][0-5]\d(?: ?- ?| |$))+"  # times
    rf"|\d{{1,4}}(?:[.:,-]\d{{1,3}}){{0,2}}{_UNIT}(?:[-/]\d{{1,2}}(?:[.:]\d\d)?{_UNIT})?"
    r"|\d{1,3}(?:[-/]\d{1,3})?(?:-\p{L}+)+"  # 16-digit
    r"|\d{1,3}(?:[.,]\d\d?)?\p{L}\p{Ll}{1,4}|(?:\p{L}\w{1,2}/)+\w{1,3}"  # 23kgs, PS4/PS5
).fullmatch


def _rule(blank: str, needs: str, *patterns: str) -> tuple[str, re.Pattern, regex.Pattern]:
    """`needs` is a quick test, which spares most texts the search for the `patterns`."""
    return blank, re.compile(needs), regex.compile("|".join(patterns), regex.V1)


# Where two overlap, the earlier rule names the blank.
_RULES = [
    _rule(
        Blank.EMAIL,
        r"[@\[({<]| dot | DOT | pun[kt][to] |mail\.",
        rf"{_MAILBOX}(?:@{_LABEL}(?:(?:\.|{_DOT}){_LABEL}){{0,4}}"
        rf"|{_AT}{_LABEL}(?:(?:\.|{_DOT})\p{{L}}{{2,}}){{1,4}}"
        rf"| (?i:at) (?:{_LABEL}(?:{_DOT}\p{{L}}{{2,}}){{1,3}}|\w{{0,3}}mail\.\w+))",
    ),
    _rule(
        Blank.LINK,
        r"://|\w\.\w\w",
        rf"(?i:https?://|\bwww\.)\w{_LINK_END}",
        rf"(?<![[\w.@-]--\p{{Han}}])(?:[A-Za-z\d-]{{1,63}}+\.){{1,4}}"
        rf"(?:(?:{_DOMAINS})\b(?!\.\w)(?:[/?#]{_LINK_END})?|[a-z]{{2,12}}[/?]\w{_LINK_END})",
    ),
    _rule(Blank.NAME, "@", r"(?<=@)[[\w.]--\p{Han}]{1,64}(?<!\.)"),  # a handle
    _rule(
        Blank.ADDRESS,
        r"\d",
        rf"\b{_HOUSE},? (?:(?:{_TITLE}|\d+(?:st|nd|rd|th)) ){{1,4}}(?=\p{{Lu}})(?i:{_STREET})\b",
        rf"\b{_HOUSE} (?:(?!(?i:the|a|on|in|to|of|for) )[\w'’-]{{1,30}} ){{1,2}}"
        rf"(?i:{_PLAIN_STREET}|st)\b",
        rf"\b{_HOUSE}(?: bis| ter)?,? (?i:{_FRENCH_STREET})\.? "
        rf"{_LINKING}{_WORD}(?: {_TITLE}){{0,3}}",
        rf"\b(?i:(?:{_SPANISH_STREET}) |c/ ?){_LINKING}{_WORD}(?: {_LINKING}{_TITLE}){{0,3}}"
        rf",? (?:(?i:n[º°o]|número)\.? ?)?{_HOUSE}\b",
        rf"\b(?:{_TITLE}(?<=e[rn]?) |\p{{L}}[\p{{L}}-]{{2,40}}?)(?i:{_GERMAN_STREET}) ?{_HOUSE}\b",
        rf"\b(?:Am|An der|Auf dem|Im) {_TITLE} \d{{1,3}}[a-z]?(?=,? \d{{4}})",
        rf"\b(?<=\b(?:to|at) ){_HOUSE} (?:[a-z'’-]{{3,30}} ){{1,2}}(?:{_STREET})\b",
        rf"\b{_HOUSE}(?: \p{{Lu}}\p{{Ll}}+){{2,3}}(?=, \p{{Lu}}\w+(?:[,.]| \w*\d|$))",
        rf"\b(?=\d)(?<={_LIVES_AT}){_HOUSE},?(?: (?!(?i:and|but|so|now|if|i)\b)\p{{L}}+){{1,3}}",
        r"\b(?i:flat|apt\.?|apartment|suite|p\.? ?o\.? box|postfach) #?\d{1,6}\p{L}?\b",
        r"\b(?i:[a-z]{1,2}\d[a-z\d]? ?\d(?!st|nd|rd|th|hr)[abd-hjlnp-uw-z]{2})\b",  # UK postcode
        r"\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b",  # Canadian
        rf"(?:{_CHINESE_WORD}{{2,3}}[省市区县镇]){{0,4}}{_CHINESE_WORD}{{2,3}}"
        r"(?:路|街|巷|弄|大道|胡同|小区|花园|公寓|大厦)(?:\d+(?:号楼|单元|[号栋幢楼室弄]))+",
    ),
    _rule(
        Blank.ADDRESS,
        r" (?:St|Ave|Road|Rd|B[ol]|Lane|Ter|Cres|Gardens)",
        rf"\b(?:(?<=[^.!?] ){_TITLE} ){{1,3}}(?=\p{{Lu}})(?i:{_PLAIN_STREET}|gardens)\b",
    ),
    _rule(
        Blank.ADDRESS,
        "address is|live at",
        rf"(?<=address is |live at ){_TITLE}(?: {_TITLE}){{1,3}}",
    ),
    _rule(
        Blank.AMOUNT,
        r"[$¢-¥₠-₿元￥]",
        r"(?<=\p{Sc} ?)\d(?:[\d.,]{0,20}\d)?",
        r"(?<![\d.,])\d(?:[\d.,]{0,20}\d)?(?=元| ?\p{Sc}(?! ?\d))",
    ),
    _rule(Blank.NUMBER, r"\d", r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?\d{1,3})?\b"),  # IBAN
    _rule(
        Blank.PHONE,  # or a number, by `_blank_for_digits`
        r"\d",
        r"(?<![[\w@]--\p{Han}]|\p{L}-|\d:)(?:\((?=\+?\d{1,5}\)))?\+?"
        r"\d(?:(?:\)? ?[-./‐-―]? ?\(?)\d){6,}+(?![A-Za-z]|:\d)",
    ),
    _rule(
        Blank.PHONE,
        r"(?:zero|one|two|three|four|five|six|seven|eight|nine)[ ,-]+[zotfsen]",
        rf"\b(?:{_DIGIT_WORD}[ ,-]+){{6,}}\w+",
    ),
    _rule(Blank.NUMBER, r"\d \d", r"\b\d{2,}(?: \d{2,}){2,}"),
    _rule(Blank.NUMBER, "born|irth|DOB|dob", rf"{_BIRTH}\K\w[\w ,./-]{{0,18}}?\d{{4}}"),
    _rule(
        Blank.NUMBER,
        r"\d",
        # A whole word that has four digits in a row, or five characters with letters and digits.
        r"(?<![[\w-]--\p{Han}]|\d[.,:/])(?=[[\w.,/-]--\p{Han}]{0,40}?"
        r"(?:\d{4}|\d,\d{3}|\p{L}[-_]?\d|\d[-_]?\p{L})|\d\d?[./-]\d\d?[./-]\d\d)"
        r"(?=[[\w.,:/-]--\p{Han}]{4,5}[\w--\p{Han}]|\d{4}|\p{L}\d{3})"
        r"[\w--\p{Han}]++(?:(?:[-/]|(?<=\d)[.,:](?=\d))[\w--\p{Han}]++)*+(?<=\d.{0,40})",
    ),
]
# These hold even for a round number or letters alone: "order 5000", "my reference is HXKQPL".
_ANNOUNCED_CODE = regex.compile(
    rf"{_CODE_FOLLOWS}\K\b(?:(?=[A-Za-z]{{0,20}}\d)[A-Za-z\d]{{3,}}|[A-Z]{{5,8}}|[A-Z]{{1,4}}-\d+)"
    r"\b(?![-:.,/]?\w)"
    r"|(?<=#)\d{3,}"
)
_SERVICE_TYPES = {
    getattr(phonenumbers.PhoneNumberType, name)
    for name in ("TOLL_FREE", "SHARED_COST", "PREMIUM_RATE", "UAN")
}
_may_have_code = re.compile(r"\d|[A-Z]{5}").search
_is_date = regex.compile(r"\d{1,4}([-./])\d\d?\1\d{2,4}").fullmatch


def find_identifiers(text: str, languages: tuple[str, ...]) -> Iterator[Match]:
    """They may overlap.

    >>> list(find_identifiers("Ring 06.39.98.12.46 about QX-48213", ("en", "fr")))[0]
    (5, 19, ' [phone]')
    """
    for blank, needs, pattern in _RULES:
        for match in pattern.finditer(text) if needs.search(text) else ():
            if blank not in (Blank.PHONE, Blank.NUMBER) or not _HARMLESS_NUMBER(match[0]):
                is_digits = blank == Blank.PHONE and match[0][-1].isdigit()
                its_blank = _blank_for_digits(match[0], languages) if is_digits else blank
                yield match.start(), match.end(), its_blank
    for match in _ANNOUNCED_CODE.finditer(text) if _may_have_code(text) else ():
        yield match.start(), match.end(), Blank.NUMBER


def _blank_for_digits(digits: str, languages: tuple[str, ...]) -> str:
    """Unbroken digits are more often an order's, so they must be a number that is in use."""
    test = phonenumbers.is_valid_number if digits.isdigit() else phonenumbers.is_possible_number
    is_phone = not _is_date(digits) and any(map(test, _readings(digits, languages)))
    return Blank.PHONE if is_phone else Blank.NUMBER


def is_service_number(digits: str, languages: tuple[str, ...]) -> bool:
    """Whether it is of a kind that organisations have, such as a toll-free one."""
    return any(phonenumbers.number_type(n) in _SERVICE_TYPES for n in _readings(digits, languages))


def _readings(digits: str, languages: tuple[str, ...]) -> Iterator[phonenumbers.PhoneNumber]:
    """As a phone number of each country in which the languages are spoken."""
    for region in ("CN", *(locale[-2:] for locale in listed("locales", languages))):
        with suppress(phonenumbers.NumberParseException):
            yield phonenumbers.parse(digits, region)
