"""Cleaning, words and the tokenizer. `words` and `tokenizer` are only for inputs and models."""

from ..utils.lazy import lazy_names
from .blanks import Blank, field_in, is_blank, placeholder
from .spans import Span, Text
from .words import UNSPACED, bare_words, is_unspaced

__getattr__ = lazy_names(__name__, {".tokenizer": "build_tokenizer"})
__all__ = [
    "UNSPACED",
    "Blank",
    "Span",
    "Text",
    "bare_words",
    "build_tokenizer",
    "field_in",
    "is_blank",
    "is_unspaced",
    "placeholder",
]
