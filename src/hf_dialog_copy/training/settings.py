from dataclasses import dataclass

from ..errors import InputError
from ..modeling import MODELS
from .presets import PRESETS, Preset


@dataclass(frozen=True)
class TrainSettings:
    """How to train. Each field is a flag of `dialog-copy train`."""

    model: str = "ccn"
    preset: str = "small"
    num_cases: int | None = None  # the model's own default
    retriever: str = "bm25"
    word_vectors: str | None = None
    privacy: bool = True
    seed: int = 0
    max_minutes: float | None = None
    max_steps: int | None = None
    resume: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if (self.model, self.preset) not in PRESETS:
            known = ", ".join(" ".join(key) for key in PRESETS)
            raise InputError(f"No preset {self.preset!r} for {self.model!r}. Known: {known}.")
        if (self.num_cases or 0) < 0 or not 0 <= self.seed < 2**32:
            raise InputError("--num-cases and --seed must be 0 or more, and the seed below 2^32.")
        if self.num_cases and not MODELS[self.model].config_class.copies_words:
            raise InputError(f"--model {self.model} reads no similar cases: leave out --num-cases.")
        if any(limit is not None and not limit > 0 for limit in (self.max_minutes, self.max_steps)):
            raise InputError("--max-minutes and --max-steps must be more than 0.")

    @property
    def recipe(self) -> Preset:
        return PRESETS[self.model, self.preset]
