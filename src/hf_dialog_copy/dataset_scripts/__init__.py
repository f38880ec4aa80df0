"""Readers for transcripts and for the papers' corpora. Each is also a `datasets` builder."""

from ..utils.lazy import lazy_names
from .answers import read_answers
from .corpus import FORMATS, Corpus, Source, read_corpus, read_validation
from .options import ReadOptions

__getattr__ = lazy_names(__name__, {".builder": "CDD DailyDialog JDDC SGD Transcripts"})
__all__ = [
    "CDD",
    "FORMATS",
    "JDDC",
    "SGD",
    "Corpus",
    "DailyDialog",
    "ReadOptions",
    "Source",
    "Transcripts",
    "read_answers",
    "read_corpus",
    "read_validation",
]
