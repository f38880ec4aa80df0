"""What each paper compares, what it reports and what it claims."""

from dataclasses import dataclass
from typing import Any, NamedTuple

NEAREST = "nearest"  # the row that needs no training
ITEM = "Item"  # the column of a rating sheet that ties a row to the key


@dataclass(frozen=True)
class System:
    title: str
    settings: dict[str, Any]  # of `TrainSettings`
    published: tuple[float | None, ...] = ()  # each corpus's metrics, one corpus after another
    is_given_acts: bool = True


class Claim(NamedTuple):
    """On the `metric`, the system `better` is above the system `worse`."""

    metric: str
    better: str
    worse: str


@dataclass(frozen=True)
class Paper:
    metrics: tuple[str, ...]
    corpora: tuple[str, ...]  # of the published figures
    systems: dict[str, System]
    claims: dict[str, list[Claim]]
    scales: dict[str, dict[int, str]]  # for rating by hand
    samples: int = 1
    shows_unseen: bool = False


def _ccn(cases: int) -> dict[str, Any]:
    return {"model": "ccn", "num_cases": cases, "config": {"aligned_copy": False}}


def _hae(start: str) -> dict[str, Any]:
    return {"model": "hae", "config": {"act_embedding": start}}


CCN = Paper(
    metrics=("ROUGE-1", "ROUGE-L", "BLEU"),
    corpora=("CDD", "JDDC"),
    systems={
        "lstm": System("LSTM", {"model": "lstm"}, (30.28, 28.02, 9.77, 19.45, 18.74, 9.52)),
        "bytenet": System(
            "ByteNet", {"model": "bytenet"}, (33.68, 32.99, 16.91, 22.19, 18.35, 11.55)
        ),
        "convs2s": System(
            "ConvS2S", {"model": "convs2s"}, (35.92, 31.48, 16.34, 26.53, 21.08, 11.64)
        ),
        "s2s-attention": System(
            "S2S+attention", {"model": "s2s-attention"}, (36.91, 33.12, 18.52, 28.44, 22.34, 13.42)
        ),
        "pgn": System("PGN", {"model": "pgn"}, (37.03, 34.25, 18.75, 29.78, 24.06, 14.37)),
        "transformer": System(
            "Transformer", {"model": "transformer"}, (37.59, 34.93, 18.58, 27.25, 22.75, 11.29)
        ),
        "ccn-0": System("CCN, no cases", _ccn(0), (37.15, 34.51, 19.65, 30.27, 25.08, 15.75)),
        "ccn-1": System("CCN, 1 case", _ccn(1), (39.12, 39.23, 23.11, 32.44, 29.18, 16.90)),
        "ccn-2": System("CCN, 2 cases", _ccn(2), (40.43, 38.16, 23.24, 33.56, 31.17, 18.52)),
        "ccn-3": System("CCN, 3 cases", _ccn(3), (41.10, 39.82, 24.75, 34.17, 32.37, 19.53)),
    },
    claims={
        "Copying beats no copying": [
            Claim("BLEU", "pgn", "s2s-attention"),
            Claim("BLEU", "ccn-0", "s2s-attention"),
            Claim("BLEU", "ccn-0", "transformer"),
        ],
        "More cases are better": [
            *(Claim("BLEU", f"ccn-{count + 1}", f"ccn-{count}") for count in range(3)),
            Claim("BLEU", "ccn-3", "ccn-0"),
        ],
    },
    scales={
        "Relevance": {0: "off topic", 1: "partly off topic", 2: "fits, and says something"},
        "Fluency": {0: "hard to read", 1: "readable, with slips", 2: "faultless"},
    },
)

_EMBEDDING_METRICS = ("GDY", "AVG", "EXT")
HRG = Paper(
    metrics=(*_EMBEDDING_METRICS, "ACC"),
    corpora=("DailyDialog",),
    systems={
        "hae-rd": System("HAE, random", _hae("random"), (11.6, 57.7, 33.8, 64.2)),
        "hae-lg": System("HAE, skip-gram", _hae("skip-gram"), (14.7, 66.0, 30.0, 74.2)),
        "hae-ct": System("HAE, classifier", _hae("classifier"), (18.2, 72.0, 35.5, 77.0)),
        "kgcvae": System("kgCVAE", {"model": "kgcvae"}, (23.6, 75.3, 39.8, None), False),
        "hrg": System("HRG", {"model": "hrg"}, (28.1, 84.6, 37.9, 80.4)),
        "hrg-no-ea": System(
            "HRG, no expression attention",
            {"model": "hrg", "config": {"use_expression_attention": False}},
            (20.6, 78.0, 34.8, 82.6),
        ),
    },
    claims={
        "HRG beats HAE and kgCVAE": [
            *(Claim(metric, "hrg", "hae-ct") for metric in (*_EMBEDDING_METRICS, "ACC")),
            *(Claim(metric, "hrg", "kgcvae") for metric in ("GDY", "AVG")),
        ],
        "Expression attention trades act accuracy for relevance": [
            *(Claim(metric, "hrg", "hrg-no-ea") for metric in _EMBEDDING_METRICS),
            Claim("ACC", "hrg-no-ea", "hrg"),
        ],
    },
    scales={
        "Content": {0: "does not fit", 1: "partly fits", 2: "fitting and natural"},
        "Act": {0: "does not perform the act", 1: "performs it"},
    },
    samples=10,
    shows_unseen=True,
)

PAPERS = {"ccn": CCN, "hrg": HRG}
