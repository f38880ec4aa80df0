import json
import os
from dataclasses import dataclass, field, fields, replace
from math import inf
from typing import Any

from transformers import PreTrainedConfig

from ..modeling import MODELS
from ..privacy import Declared
from ..retrieval import retriever_named
from ..utils.errors import InputError
from .presets import PRESETS, Preset

_SET_BY_TRAINING = {
    *("reads_records", "format_version", "vocab_size", "roles", "acts", "num_cases", "privacy"),
    *("training_steps", "digest", "pad_token_id", "eos_token_id", "ranking", "choice"),
    *("may_hold_details", "min_customers"),
}


@dataclass(frozen=True)
class TrainSettings:
    """How to train. Each field is a flag of `dialog-copy train`."""

    model: str | None = None  # ccn, or that of `start_from`
    start_from: str | None = None
    preset: str = "small"
    config: dict[str, Any] = field(default_factory=dict)  # --set
    learning_rate: float | None = None  # the preset's
    num_cases: int | None = None  # the model's own default
    retriever: str | None = None  # bm25, or that of `start_from`
    encoder: str | None = None
    reranker: str | None = None  # the preset's
    word_vectors: str | None = None
    privacy: bool = True
    min_customers: int | None = None  # 2, or that of `start_from`, or the output's higher one
    seed: int = 0
    max_minutes: float | None = None
    max_steps: int | None = None
    resume: bool = False
    overwrite: bool = False
    public: str | os.PathLike[str] | None = None  # files with a phrase on each line
    private: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if (self.kind, self.preset) not in PRESETS:
            models, presets = (", ".join(dict.fromkeys(n)) for n in zip(*PRESETS, strict=True))
            raise InputError(
                f"No preset {self.preset!r} for {self.kind!r}. "
                f"Models: {models}. Presets: {presets}."
            )
        self._check_config()
        if (self.num_cases or 0) < 0 or not 0 <= self.seed < 2**32:
            raise InputError("--num-cases and --seed must be 0 or more, and the seed below 2^32.")
        if self.num_cases and not MODELS[self.kind].config_class.reads_cases:
            raise InputError(f"--model {self.model} reads no similar cases: leave out --num-cases.")
        retriever_named(self.retriever or "bm25", self.encoder)
        amounts = self.max_minutes, self.max_steps, self.learning_rate
        if any(amount is not None and not amount > 0 for amount in amounts):
            raise InputError("--max-minutes, --max-steps and --learning-rate must be more than 0.")
        if self.min_customers is not None and self.min_customers < 1:
            raise InputError("--min-customers must be 1 or more.")
        if not self.privacy and (self.min_customers or 1) > 1:
            raise InputError("--no-privacy offers any wording: leave out --min-customers.")
        if not self.privacy and (self.public or self.private):
            raise InputError("--no-privacy blanks nothing: leave out --public and --private.")

    def declared(self) -> Declared:
        return Declared.read(self.public, self.private)

    def _check_config(self) -> None:
        if self.config and self.start_from:
            raise InputError("--from keeps the model's config: leave out --set.")
        config_class: Any = MODELS[self.kind].config_class
        others = {f.name for f in fields(PreTrainedConfig)} | _SET_BY_TRAINING
        defaults = {f.name: f.default for f in fields(config_class) if f.name not in others}
        for name, value in self.config.items():
            if name not in defaults:
                raise InputError(
                    f"{self.kind} has no setting {name!r}. It has: {', '.join(defaults)}."
                )
            if not _suits(name, value, defaults[name]):
                default = json.dumps(defaults[name])
                raise InputError(f"{name} cannot be {value!r}. Its default is {default}.")
        if self.config.get("aligned_copy") and not config_class.reads_cases:
            raise InputError(
                f"--model {self.model} reads no similar cases: leave out aligned_copy."
            )
        config_class(**self.recipe.config)  # it checks the choices

    @property
    def kind(self) -> str:
        return self.model or "ccn"

    @property
    def recipe(self) -> Preset:
        preset = PRESETS[self.kind, self.preset]
        if self.config.get("aligned_copy", (self.kind, self.preset) == ("ccn", "small")):
            preset = preset.aligned()
        preset = preset.continuing() if self.start_from else preset
        rate = self.learning_rate or preset.learning_rate
        return replace(preset, learning_rate=rate, config=preset.config | self.config)


def _suits(name: str, value: Any, default: Any) -> bool:
    if isinstance(default, bool | str):
        return type(value) is type(default)
    if isinstance(default, float):
        return type(value) in (int, float) and 0 <= value < (1 if name == "dropout" else inf)
    return type(value) is int and value >= (0 if default == 0 else 1)
