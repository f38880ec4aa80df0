"""Readers for transcripts and for the papers' corpora. Each is also a `datasets` builder."""

from .answers import read_answers
from .cdd import CDD
from .corpus import FORMATS, Corpus, Source, read_corpus, read_validation
from .dailydialog import DailyDialog
from .jddc import JDDC
from .options import ReadOptions
from .sgd import SGD
from .transcripts import Transcripts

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
