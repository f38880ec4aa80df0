"""Finds names and unknown words in scripts without spaces, where a model's word is a character."""

from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from typing import Any

import regex

from ..text import UNSPACED, Blank, Text, is_unspaced
from .details import Cue, Detail, Kind
from .lexicon import chinese_surnames

_SURE_SURNAMES = (  # characters that are seldom anything else
    "王李张刘陈杨黄赵吴徐孙胡朱郭罗郑梁宋唐韩冯邓曹彭肖田董袁潘蒋蔡杜苏魏吕丁沈姚卢姜崔谭陆汪范廖贾"
    "韦邹孟熊秦邱薛闫雷侯龙陶黎贺郝龚邵覃戴莫孔汤尹欧"
)
_SURNAME = (
    f"(?:诸葛|欧阳|司马|上官|司徒|[{_SURE_SURNAMES}"
    "周高何马林谢许于余叶程任金石夏付傅方白江段顾毛万钱严武向曾钟史])"
)
_GIVEN = r"[\p{Han}--[您你我他她的是了在会已先女吗呢啊吧和请说想要住给]]"
_CUED_NAME = regex.compile(
    rf"{_SURNAME}{_GIVEN}{{0,2}}(?=先生|女士|小姐|师傅)"
    rf"|(?:我叫|我姓|姓名|名字|[收寄][件货]人|联系人)[是为叫:： ]*\K{_SURNAME}{_GIVEN}{{0,2}}"
    rf"|(?:我是|尊敬的|亲爱的|您好[，,]?|抱歉[，,]|员是)\K{_SURNAME}{_GIVEN}{{1,2}}(?!\p{{Han}})",
    regex.V1,
)
_POSSIBLE_NAME = regex.compile(rf"{_SURNAME}{_GIVEN}{{1,2}}", regex.V1)
_find_han = regex.compile(r"\p{Han}{2,}").finditer
_has_unspaced = regex.compile(UNSPACED).search
_is_not_chinese = regex.compile(rf"[{UNSPACED}--\p{{Han}}]{{2}}", regex.V1).search


def find_unspaced(text: Text) -> Iterator[Detail]:
    if text.string.isascii() or not _has_unspaced(text.string):
        return
    if _is_not_chinese(text.string):
        yield from _pairs(text)
        return
    for match in _CUED_NAME.finditer(text.string):
        if len(match[0]) == 1 or not _is_ordinary(match[0]):
            yield Detail(*text.words_at(*match.span()), Kind.NAME, Blank.NAME, match[0], Cue.PERSON)
    for run in _find_han(text.string):
        for start, end in _names_in(run[0]):
            place = text.words_at(run.start() + start, run.start() + end)
            yield Detail(*place, Kind.NAME, Blank.NAME, run[0][start:end])


def _is_in_dictionary(word: str) -> bool:
    return _jieba().cut(word, hmm=False) == [word]


def _is_ordinary(word: str) -> bool:
    """Whether jieba's dictionary has it as something other than a name. It tags 谢谢 as one."""
    is_tagged = _jieba().tag(word, hmm=False)[0][1].startswith("nr")
    is_name = is_tagged and (len(word) > 2 or word[0] in _SURE_SURNAMES) and word[:2] != "谢谢"
    return _is_in_dictionary(word) and not is_name


def _jieba() -> Any:
    """Importing it loads its dictionary, which other languages should not wait for."""
    return import_module("rjieba")


def _names_in(run: str) -> Iterator[tuple[int, int]]:
    """Where jieba's tagger sees a name, or a lone surname stands before no ordinary word."""
    end = 0
    for word, tag in _jieba().tag(run):
        start, end = end, end + len(word)
        possible = _POSSIBLE_NAME.match(run, start)
        is_new = len(word) == 3 and word[0] in chinese_surnames() and not _is_in_dictionary(word)
        if tag.startswith("nr") and (possible or is_new) and not _is_ordinary(word):
            yield start, max(end, possible.end() if possible and possible.end() == len(run) else 0)
        elif possible and (word in _SURE_SURNAMES or word in ("诸葛", "欧阳")):
            yield possible.span()


def _pairs(text: Text) -> Iterator[Detail]:
    """Japanese, Thai and others have no lexicon here. Each pair of characters counts as a word."""
    for place, (one, other) in enumerate(pairwise(text.words)):
        if is_unspaced(one) and is_unspaced(other):
            yield Detail(place, place + 2, Kind.PAIR, Blank.OMITTED, one + other)


def chinese_words(run: str) -> list[str]:
    return _jieba().cut(run, hmm=False)
