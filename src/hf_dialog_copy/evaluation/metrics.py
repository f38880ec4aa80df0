"""What our `evaluate` metrics share. None needs the network, and all scores run to 100."""

import re
from typing import ClassVar

import datasets
import evaluate

HAN = "\u3400-\u9fff"
TEXT = datasets.Value("string")


def terms_of(text: str) -> list[str]:
    """Words and Chinese characters, without case or punctuation."""
    return re.findall(r"[^\W_]+", re.sub(f"[{HAN}]", r" \g<0> ", text.lower()))


class Metric(evaluate.Metric):
    FEATURES: ClassVar[dict[str, object]] = {"predictions": TEXT, "references": TEXT}

    def __init__(self) -> None:
        super().__init__(keep_in_memory=True)  # no copy of the texts in a cache folder

    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(self.FEATURES)
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)
