from dataclasses import dataclass

from ..errors import InputError
from ..modeling import MODELS
from ..retrieval import retriever_named
from .presets import PRESETS, Preset


@dataclass(frozen=True)
class TrainSettings:
    """How to train. Each field is a flag of `dialog-copy train`."""

    model: str | None = None  # ccn, or that of `start_from`
    start_from: str | None = None
    preset: str = "small"
    num_cases: int | None = None  # the model's own default
    retriever: str | None = None  # bm25, or that of `start_from`
    encoder: str | None = None
    reranker: str | None = None  # the preset's
    word_vectors: str | None = None
    privacy: bool = True
    seed: int = 0
    max_minutes: float | None = None
    max_steps: int | None = None
    resume: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if (self.kind, self.preset) not in PRESETS:
            known = ", ".join(" ".join(key) for key in PRESETS)
            raise InputError(f"No preset {self.preset!r} for {self.kind!r}. Known: {known}.")
        if (self.num_cases or 0) < 0 or not 0 <= self.seed < 2**32:
            raise InputError("--num-cases and --seed must be 0 or more, and the seed below 2^32.")
        if self.num_cases and not MODELS[self.kind].config_class.copies_words:
            raise InputError(f"--model {self.model} reads no similar cases: leave out --num-cases.")
        retriever_named(self.retriever or "bm25", self.encoder)
        if any(limit is not None and not limit > 0 for limit in (self.max_minutes, self.max_steps)):
            raise InputError("--max-minutes and --max-steps must be more than 0.")

    @property
    def kind(self) -> str:
        return self.model or "ccn"

    @property
    def recipe(self) -> Preset:
        preset = PRESETS[self.kind, self.preset]
        return preset.continuing() if self.start_from else preset
