"""Runs training against a budget of steps and minutes, and shows how far it has come."""

import time
from itertools import pairwise
from typing import Any

import torch
from accelerate.utils import broadcast
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..utils.progress import logger, progress_bar

_WARM_UP = 0.03
_MILESTONES = 8
_LEAST_INTERVAL, _LEAST_GAIN = 50, 0.03  # steps, and a share of the validation loss
_SECONDS_BETWEEN_CHECKPOINTS = 60
_NOT_LOSSES = ("epoch", "examples", "grad_norm", "learning_rate", "time", "per_second")


def warmup_and_decay(progress: float, after_this_step: float) -> float:
    """A short linear rise of the learning rate, then a linear fall to zero as the budget ends."""
    rise = max(progress, after_this_step) / _WARM_UP
    return max(0.0, min(rise, (1 - progress) / (1 - _WARM_UP)))


class Budget(TrainerCallback):
    """Progress runs from 0 to 1, by whichever limit is nearer. All schedules follow it.

    Args:
        stops_early: Validate after each epoch. Once one gains little, the next is the last, and
            progress speeds up so that the learning rate still falls to zero.
    """

    def __init__(
        self,
        max_steps: int,
        max_minutes: float | None,
        steps_per_epoch: int,
        stops_early: bool = False,
    ) -> None:
        self.interval = max(_LEAST_INTERVAL, steps_per_epoch) if stops_early else None
        self.max_steps, self.steps_per_epoch = max_steps, steps_per_epoch
        self.max_seconds = 60 * max_minutes if max_minutes else float("inf")
        self.seconds = 0.0  # spent in the training loop, over all resumed runs
        self.progress = 0.0
        self._last_saved = 0.0
        self._validation_seconds = 0.0
        self._bar: Any = None

    def learning_rate_factor(self, step: int) -> float:
        return warmup_and_decay(self.progress, (step + 1) / self.max_steps)

    def on_train_begin(self, *args: Any, **kwargs: Any) -> None:
        self._started = time.monotonic() - self.seconds
        self._last_saved = self.seconds
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        self._bar = progress_bar(None, "Training", 1, initial=self.progress, bar_format=layout)

    def on_step_begin(
        self, args: TrainingArguments, state: TrainerState, *_: Any, **kwargs: Any
    ) -> None:
        for group in kwargs["optimizer"].param_groups:
            group["lr"] = args.learning_rate * self.learning_rate_factor(state.global_step)
        # Dropout then depends on the step alone, so a resumed run equals an unbroken one.
        torch.manual_seed(hash((args.seed, state.global_step, args.process_index)))

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        clock = [time.monotonic() - self._started, self._validation_seconds]
        if args.world_size > 1:  # all processes must stop, save and validate at the same step
            clock = broadcast(torch.tensor(clock, device=args.device)).tolist()
        self.seconds = clock[0]
        before = self.progress
        by_time = sum(clock) / self.max_seconds  # leaves room for the last validation
        self.progress = min(1.0, max(before, self._by_steps(state), by_time))
        self._bar.update(self.progress - before)

        control.should_training_stop = self.progress == 1
        # A model seldom gets worse before examples repeat, so until then validation is rare.
        milestones = _MILESTONES if state.global_step > 2 * self.steps_per_epoch else 2
        is_milestone = int(self.progress * milestones) > int(before * milestones)
        if self.interval:
            is_milestone = state.global_step % self.interval == 0
        control.should_log |= is_milestone
        # After the last step, `Trainer` validates and saves by itself.
        is_midway = args.do_eval and not control.should_training_stop
        overdue = self.seconds - self._last_saved >= _SECONDS_BETWEEN_CHECKPOINTS
        control.should_evaluate = is_midway and is_milestone
        control.should_save = is_midway and (is_milestone or overdue)
        if control.should_save:
            self._last_saved = self.seconds

    def _by_steps(self, state: TrainerState) -> float:
        """It goes by the log alone, which a resumed run reads back."""
        step, losses = state.global_step, [log for log in state.log_history if "eval_loss" in log]
        for earlier, later in pairwise(losses):
            if self.interval and later["eval_loss"] > (1 - _LEAST_GAIN) * earlier["eval_loss"]:
                then = later["step"] / self.max_steps
                return max(
                    step / self.max_steps,
                    1 - (1 - then) * (1 - (step - later["step"]) / self.interval),
                )
        return step / self.max_steps

    def on_log(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        logs = kwargs["logs"]
        if "loss" in logs:
            self._bar.set_postfix_str(f"step {state.global_step}, {_losses(logs)}", False)
        if "eval_loss" in logs:
            self._validation_seconds = logs["eval_runtime"]
            losses, count = _losses(logs), logs["eval_examples"]
            logger.info(f"Step {state.global_step}: validation {losses} on {count:,} examples")

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        if self._bar is not None:
            self._bar.close()


def _losses(logs: dict[str, float]) -> str:
    named = ((name.removeprefix("eval_"), value) for name, value in logs.items())
    return ", ".join(
        f"{name} {value:.3f}" for name, value in named if not name.endswith(_NOT_LOSSES)
    )
