"""Cleaning, words and the tokenizer. `words` and `tokenizer` are only for inputs and models."""

from .blanks import Blank
from .spans import Span, Text
from .tokenizer import build_tokenizer
from .words import UNSPACED, bare_words, is_unspaced

__all__ = ["UNSPACED", "Blank", "Span", "Text", "bare_words", "build_tokenizer", "is_unspaced"]
