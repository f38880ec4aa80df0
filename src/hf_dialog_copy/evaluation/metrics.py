"""What our `evaluate` metrics share. None needs the network, and all scores run to 100."""

from typing import ClassVar
from unicodedata import normalize

import datasets
import evaluate
import regex

from ..text import UNSPACED

TEXT = datasets.Value("string")
# Vowel signs and accents are part of a word. A script without spaces is taken by character.
TERM = rf"{UNSPACED}\p{{M}}*|[[\p{{L}}\p{{N}}]--{UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]*"
_find_terms = regex.compile(TERM, regex.V1).findall


def terms_of(text: str) -> list[str]:
    """Its words, without case or punctuation."""
    return _find_terms(normalize("NFC", text.lower()))


class Metric(evaluate.Metric):
    FEATURES: ClassVar[dict[str, object]] = {"predictions": TEXT, "references": TEXT}

    def __init__(self) -> None:
        super().__init__(keep_in_memory=True)  # no copy of the texts in a cache folder

    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(self.FEATURES)
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)
