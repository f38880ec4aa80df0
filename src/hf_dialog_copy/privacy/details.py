"""Stretches of text that look like somebody's details, even when made of common words."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

import regex
from bm25s.stopwords import STOPWORDS_EN_PLUS

from ..words import GLUE, Blank


class Kind(Enum):
    """What it takes for a detail to count as public. `Redactor` holds the rules."""

    IDENTIFIER = auto()
    PERSON = auto()
    PHRASE = auto()


class Detail(NamedTuple):
    start: int  # in words
    end: int
    blank: str
    kind: Kind
    text: str
    slot: str  # the words before it


_NOT_NAMES = {
    *(word for word in STOPWORDS_EN_PLUS if word not in ("don", "will", "ma", "won")),
    *("hi", "hello", "hey", "dear", "thanks", "thank", "please", "sorry", "ok", "okay", "sure"),
    *("yes", "would", "could", "mr", "mrs", "ms", "miss", "dr", "also", "let", "looking"),
}
_NAME = (
    rf"\b(?!(?i:{'|'.join(sorted(_NOT_NAMES))})(?![\w-]))"
    r"\p{Lu}[\p{L}\p{M}'’-]{0,30}\p{L}(?<!['’]s)\b"
    r"(?![-_/][\w-]{0,30}\d)"  # the letters of a code, as in "Order QX-48213", are no surname
)
_PARTICLES = r"(?:(?:\p{Lu}\.?|van|von|der|den|de|la|del|da|di|bin|al) ){0,2}"
_BEFORE_NAME = (
    r"\b(?i:hi|hello|hey|dear|thanks|thank you|sorry|welcome|goodbye|bye|regards|sincerely|cheers"
    r"|morning|afternoon|evening|mrs?\.?|ms\.?|miss|dr\.?|name:|i['’]m|i am|this is|my name['’]s"
    r"|my name is),?\s"
)
_STREET = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Way|Place|Square|Highway|Parkway"
    "|Terrace|Circle|Close|Crescent"
)
_SURNAMES = (  # characters that are seldom anything else
    "王李张刘陈杨黄赵吴徐孙胡朱郭罗郑梁宋唐韩冯邓曹彭肖田董袁潘蒋蔡杜苏魏吕丁沈姚卢姜崔谭陆汪范廖贾"
    "韦邹孟熊秦邱薛闫雷侯龙陶黎贺郝龚邵覃戴莫孔汤尹欧"
)
_ANY_SURNAME = f"[{_SURNAMES}周高何马林谢许于余叶程任金石夏付傅方白江段顾毛万钱严武向曾钟史]"
_GIVEN = r"[\p{Han}--[您你我他她的是了在会已先女吗呢啊吧和请说想要住给]]"


def _rule(blank: str, kind: Kind, *patterns: str) -> tuple[str, Kind, regex.Pattern[str]]:
    return blank, kind, regex.compile("|".join(patterns), regex.V1)


# Where two overlap, the earlier rule names the blank. A match grows to whole words.
_NUMERIC_RULES = [
    _rule(Blank.AMOUNT, Kind.IDENTIFIER, r"(?<=\p{Sc} ?)\d", r"\d(?=元| ?€)"),
    _rule(
        Blank.PHONE,
        Kind.IDENTIFIER,
        r"(?:\+\d|\(\d|(?<![\w#./-])0\d{1,4}[ -]\d)[\d ().-]{6,16}\d",
        r"(?<![\dA-Za-z#-])(?:\d{3}[ .-]\d{3,4}[ .-]\d{4}|1[3-9]\d{9})(?![\d-])",
    ),
    _rule(
        Blank.NUMBER,
        Kind.IDENTIFIER,
        r"\b\d{2,}(?: \d{2,}){2,}|\d{4}|(?<=#)\d|[A-Za-z]-?\d{3}|\d{3}-?[A-Z]|[A-Z]\d+[A-Z]+\d",
    ),
]
_ADDRESS_RULES = [
    _rule(Blank.LINK, Kind.IDENTIFIER, r"https?://\w|www\.\w"),
    _rule(Blank.EMAIL, Kind.IDENTIFIER, r"\w@\w"),
    _rule(
        Blank.ADDRESS,
        Kind.IDENTIFIER,
        rf"\b\d{{1,5}}\w?,? (?:[\p{{Lu}}\d][\w.'’-]{{0,30}} ){{1,4}}(?:{_STREET}|Court|Ct|Dr)\b",
        r"\b\d{1,5}\w? (?:[\w'’-]{1,30} ){1,2}(?i:street|st|avenue|ave|road|rd|boulevard|lane)\b",
        rf"(?=\p{{Lu}})(?:{_NAME} ){{1,3}}(?:{_STREET})\b",
    ),
]
_NAME_RULES = [
    _rule(
        Blank.NAME,
        Kind.PERSON,
        rf"(?=\p{{Lu}})(?<={_BEFORE_NAME}){_NAME}(?: {_PARTICLES}{_NAME}){{0,2}}",
        r"[Mm]y name(?: is|['’]s) \K\p{Ll}+(?: (?!and\b|i\b)\p{Ll}+)?",
    ),
    _rule(Blank.NAME, Kind.PHRASE, rf"(?=\p{{Lu}}){_NAME}(?: {_PARTICLES}{_NAME})+"),
]
_CHINESE_RULES = [
    _rule(
        Blank.ADDRESS,
        Kind.IDENTIFIER,
        r"\p{Han}{2,3}(?:路|街|巷|弄|大道|胡同)\d+号(?:\d+[栋幢楼室号]|\d+单元)*",
    ),
    _rule(
        Blank.ADDRESS,
        Kind.PHRASE,
        rf"{_GIVEN}{{2,3}}(?:路(?![上由线程费])|街|巷|大道|胡同|小区|村)",
    ),
    _rule(
        Blank.NAME,
        Kind.PERSON,
        rf"{_ANY_SURNAME}{_GIVEN}{{0,2}}(?=先生|女士|小姐|师傅)",
        r"(?:我叫|我是|姓名|名字|[收寄][件货]人|联系人)[是为叫:： ]*\K"
        rf"{_ANY_SURNAME}{_GIVEN}{{1,2}}",
    ),
    _rule(Blank.NAME, Kind.PHRASE, rf"[{_SURNAMES}]{_GIVEN}{{1,2}}"),
]
may_be_surname = regex.compile(_ANY_SURNAME).fullmatch
_has_digit = regex.compile(r"\d").search


def find_details(text: str, words: Sequence[str]) -> list[Detail]:
    """The details in `text`, which is stripped and has the words `words`. They may overlap."""
    rules = [
        *(() if text.isascii() else _CHINESE_RULES),
        *_ADDRESS_RULES,
        *(_NUMERIC_RULES if _has_digit(text) else ()),
        *_NAME_RULES,
    ]
    matches = [(m, blank, kind) for blank, kind, pattern in rules for m in pattern.finditer(text)]
    ends = _word_ends(text, words) if matches else []
    spans = dict.fromkeys(  # one long word can hold a great many matches
        (bisect_right(ends, match.start()), bisect_left(ends, match.end()) + 1, blank, kind)
        for match, blank, kind in matches
    )
    details = []
    for start, end, blank, kind in spans:
        key = "".join(words[start:end]).strip().casefold()
        details.append(Detail(start, end, blank, kind, key, slot_before(words, start)))
    return details


def slot_before(words: Sequence[str], place: int) -> str:
    before = [word for word in words[max(0, place - 3) : place] if word != GLUE]
    return "".join(before[-2:]).casefold()


def _word_ends(text: str, words: Sequence[str]) -> list[int]:
    """Where in the text each word ends. The space of a first or glued word is not in it."""
    lengths = [
        0 if word == GLUE else len(word) - (previous == GLUE)
        for previous, word in zip(["", *words], words, strict=False)
    ]
    lengths[0] -= words[0].startswith(" ")
    return list(accumulate(lengths))
