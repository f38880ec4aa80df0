"""A thin layer over `Trainer`: our sampler and optimiser, and losses as means over words."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import EvalPrediction, PrinterCallback, Trainer

from ..inputs.batching import IGNORE_INDEX
from ..modeling import DialogModel
from ..utils.errors import write_failure_named
from .arguments import Arguments
from .budget import Budget
from .callbacks import CheckpointCallback, DropoutCallback
from .checkpoints import Checkpoints
from .examples import RunSampler, TrainingExample, collator_for
from .muon import Muon
from .settings import TrainSettings

_MIN_STEPS = 300  # a few epochs of a tiny corpus are too few steps to learn from


class DialogTrainer(Trainer):
    model: DialogModel

    def __init__(
        self,
        model: DialogModel,
        args: Arguments,
        examples: Sequence[TrainingExample],
        validation: Sequence[TrainingExample],
        settings: TrainSettings,
        checkpoints: Checkpoints,
    ) -> None:
        self.recipe = recipe = settings.recipe
        batches = ceil(len(examples) / recipe.batch_size)
        steps_per_epoch = ceil(batches / args.world_size)
        args.per_device_train_batch_size = ceil(len(examples) / batches)
        args.max_steps = settings.max_steps or max(_MIN_STEPS, recipe.max_epochs * steps_per_epoch)
        stops_early = recipe.stops_early and not settings.max_steps
        self.budget = Budget(args.max_steps, settings.max_minutes, steps_per_epoch, stops_early)
        self.checkpoints = checkpoints
        self.recent_terms: list[dict[str, torch.Tensor]] = []  # of the steps since the last log
        dropout = DropoutCallback(model, recipe.epochs_before_dropout * steps_per_epoch)
        super().__init__(
            model,
            args,
            data_collator=collator_for(model.vocabulary, model.config),
            train_dataset=examples,
            eval_dataset=validation,
            compute_metrics=_means_over_words,
            callbacks=[self.budget, dropout, CheckpointCallback(checkpoints, self.budget)],
        )
        self.remove_callback(PrinterCallback)

    def run(self) -> None:
        """Train to the end of the budget, from the newest checkpoint if there is one."""
        latest = self.checkpoints.latest()
        if latest:
            self.budget.seconds, self.budget.progress = self.checkpoints.clock(latest)
        try:
            self.train(resume_from_checkpoint=str(latest) if latest else None)
        finally:
            self.budget.on_train_end()  # or its bar is drawn again, below the error

    def _get_train_sampler(self, train_dataset: Any = None) -> RunSampler:
        length = self.args.max_steps * self.args.train_batch_size * self.args.world_size
        return RunSampler(train_dataset, length, self.args.seed)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        if self.recipe.muon:
            self.optimizer = Muon(self.model, self.recipe.learning_rate, self.recipe.weight_decay)
        return super().create_optimizer(model)

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        output = model(**inputs, **self.model.annealed(self.state.global_step))
        self.recent_terms.append(output.get("terms") or {})
        return output.loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs:
            recent, self.recent_terms = self.recent_terms, []
            logs |= {name: fmean(terms[name].item() for terms in recent) for name in recent[0]}
            logs |= self.model.annealed(self.state.global_step)
        super().log(logs, *args, **kwargs)

    @torch.no_grad()
    def prediction_step(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        """The batch's losses for each of its examples, and as labels their numbers of words."""
        torch.manual_seed(0)  # every checkpoint meets the same draws of a latent variable
        output, words = model(**inputs), (inputs["labels"] != IGNORE_INDEX).sum(1)
        terms = {"loss": output.loss, **(output.get("terms") or {})}
        return None, {name: term.repeat(len(words)) for name, term in terms.items()}, words

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        with write_failure_named(self.checkpoints.output):
            super()._save_checkpoint(*args, **kwargs)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """A checkpoint holds weights only: the tokenizer and the bank are rebuilt on resuming."""
        folder = Path(output_dir or self.checkpoints.folder)
        folder.mkdir(parents=True, exist_ok=True)
        if self.args.should_save:
            weights = {
                name: tensor.cpu().clone() for name, tensor in self.model.state_dict().items()
            }
            save_file(weights, folder / "model.safetensors")

    def floating_point_ops(self, inputs: Any) -> int:
        return 0  # the stock estimate is for transformers, and walks all parameters every step


def _means_over_words(prediction: EvalPrediction) -> dict[str, float]:
    terms: Any = prediction.predictions
    words: Any = prediction.label_ids
    means = {name: float(values @ words / max(1, words.sum())) for name, values in terms.items()}
    return means | {"examples": len(words)}
