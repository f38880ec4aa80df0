"""Text as the words that a model reads and copies, and back again without loss.

A word of letters or digits always carries one leading space, so that it is the same word at the
start of a turn, after a bracket and in mid-sentence. Where the text has no space there, `GLUE`
comes first and cancels it. Scripts written without spaces are split by character.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

import regex

GLUE = "\ufdd0"  # a Unicode noncharacter: reserved for a program's own use

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]&&[^{UNSPACED}]]"
_JOINER = (
    r"[-_/@]|\.(?!\p{Lu}\p{Ll})|['’](?!s\b)"
    r"|(?<=\d):(?=\d)|(?<=\d),(?=\d{3}\b)|(?<=\d{3}) (?=\d{3})"
)
_LINK = r"https?://[!#-&*-;=?-Z_a-z~]*[A-Za-z0-9/=]"
_EMAIL = r"[A-Za-z0-9][A-Za-z0-9._%+-]{0,63}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
_SPACED_WORD = rf"{_LINK}|{_EMAIL}|{_LETTER}+(?:(?:{_JOINER}){_LETTER}+)*"
_BLANK = r"\[[\p{Ll}\p{Han}]{1,12}\]|\{\{[^{}\n]{1,80}\}\}"

# Both the `regex` module and the tokenizers library read this pattern.
WORD_PATTERN = rf" ?(?:{_SPACED_WORD}|{_BLANK}|['’]s\b|[^\s{UNSPACED}]\p{{M}}*)|\S\p{{M}}*|\s"

find_words = regex.compile(WORD_PATTERN, regex.V1).findall  # as they stand, with no glue
_starts_with_letter = regex.compile(rf"{_LETTER}|\{{\{{", regex.V1).match
is_unspaced = regex.compile(UNSPACED).match


@lru_cache(maxsize=65_536)
def _with_glue(word: str) -> tuple[str, ...]:
    return (GLUE, " " + word) if _starts_with_letter(word) else (word,)


def split_words(text: str) -> list[str]:
    """
    >>> split_words("Order QX-48213, 谢谢")
    [' Order', ' QX-48213', ',', ' ', '谢', '谢']
    """
    text = text.replace(GLUE, "")
    words = list(chain.from_iterable(map(_with_glue, find_words(" " + text))))
    return words[1:] if words[0] == " " and not text.startswith(" ") else words


def bare_words(text: str) -> list[str]:
    """Its words without their spaces, for indexes and word vectors.

    >>> bare_words("Order (QX-48213)")
    ['Order', '(', 'QX-48213', ')']
    """
    return [bare for word in find_words(text) if (bare := word.strip())]


def join_words(words: Iterable[str]) -> str:
    return "".join(words).removeprefix(" ").replace(GLUE + " ", "").replace(GLUE, "")
