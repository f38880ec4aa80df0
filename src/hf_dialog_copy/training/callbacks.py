from typing import Any

import torch
from accelerate.utils import wait_for_everyone
from transformers import TrainerCallback, TrainerState, TrainingArguments

from .budget import Budget
from .checkpoints import Checkpoints


class DropoutCallback(TrainerCallback):
    """Keeps dropout off until `first_step`."""

    def __init__(self, model: torch.nn.Module, first_step: int) -> None:
        self.rates = {m: m.p for m in model.modules() if isinstance(m, torch.nn.Dropout)}
        self.first_step = first_step

    def on_step_begin(self, args: Any, state: TrainerState, *_: Any, **__: Any) -> None:
        for module, rate in self.rates.items():
            module.p = rate if state.global_step >= self.first_step else 0.0


class CheckpointCallback(TrainerCallback):
    """Marks a checkpoint as complete once every process has written its part."""

    def __init__(self, checkpoints: Checkpoints, budget: Budget) -> None:
        self.checkpoints, self.budget = checkpoints, budget

    def on_save(self, args: TrainingArguments, state: TrainerState, *_: Any, **__: Any) -> None:
        wait_for_everyone()
        if args.should_save:
            self.checkpoints.mark_complete(
                state.global_step, self.budget.seconds, self.budget.progress
            )
