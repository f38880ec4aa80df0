"""A thin layer over `Trainer`: our batches, a schedule fitted to the budget, exact validation."""

import time
from collections import Counter
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from accelerate.utils import gather_object, send_to_device
from safetensors.torch import save_file
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from ..batching import IGNORED
from ..errors import write_failure_named
from ..modeling import DialogModel
from ..precision import is_bfloat16_fast
from .budget import Budget
from .checkpoints import Checkpoints
from .examples import Batches, Collator, Lesson
from .muon import Muon
from .settings import TrainSettings

_MIN_STEPS = 300  # a few epochs of a tiny corpus are too few steps to learn from
_LONGEST_WAIT = 24 * 3600  # seconds, while the first process trains a reranker or awaits a lock
_NEVER = 2**40  # `Budget` decides when to validate and save


class Arguments(TrainingArguments):
    @property
    def n_gpu(self) -> int:
        """One GPU to a process: DataParallel cannot split our batches."""
        return min(1, super().n_gpu)


def arguments_for(settings: TrainSettings, checkpoints: Path) -> Arguments:
    on_gpu = torch.cuda.is_available()
    bf16 = on_gpu and is_bfloat16_fast("cuda")
    return Arguments(
        output_dir=str(checkpoints),
        use_cpu=not on_gpu,
        bf16=bf16,
        fp16=on_gpu and not bf16,
        seed=settings.seed,
        learning_rate=settings.recipe.learning_rate,
        weight_decay=settings.recipe.weight_decay,
        max_grad_norm=settings.recipe.max_grad_norm,
        lr_scheduler_type="constant",  # `Budget` sets the rate
        adam_beta2=0.98,
        optim="adamw_torch_fused",
        per_device_train_batch_size=1,  # an item of `Batches` is a whole batch
        train_sampling_strategy="sequential",
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=False,
        eval_strategy="steps",
        eval_steps=_NEVER,
        save_steps=_NEVER,
        save_total_limit=3,  # the best, the newest, and the one before in case the newest is torn
        load_best_model_at_end=True,
        metric_for_best_model="loss",
        ddp_timeout=_LONGEST_WAIT,
        logging_steps=50,
        disable_tqdm=True,
        report_to="none",
    )


class DialogTrainer(Trainer):
    model: DialogModel
    optimizer: torch.optim.Optimizer

    def __init__(
        self,
        model: DialogModel,
        args: Arguments,
        lessons: Sequence[Lesson],
        validation: Sequence[Lesson],
        settings: TrainSettings,
        checkpoints: Checkpoints,
    ) -> None:
        self.recipe, self.validation = settings.recipe, validation
        self.dropouts = {m: m.p for m in model.modules() if isinstance(m, torch.nn.Dropout)}
        self.steps_per_epoch = ceil(len(lessons) / (self.recipe.batch_size * args.world_size))
        args.max_steps = settings.max_steps or max(
            _MIN_STEPS, self.recipe.max_epochs * self.steps_per_epoch
        )
        self.budget = Budget(args.max_steps, settings.max_minutes, self.steps_per_epoch)
        self.checkpoints = checkpoints
        self.recent_terms: list[dict[str, torch.Tensor]] = []  # of the steps since the last log
        self.collate = Collator(model.vocabulary, model.config)
        super().__init__(
            model,
            args,
            data_collator=lambda batches: self.collate(batches[0]),
            train_dataset=Batches(
                lessons, self.recipe.batch_size, args.max_steps * args.world_size, args.seed
            ),
            eval_dataset=validation,
            callbacks=[self.budget, _Sealer(self)],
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

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        if self.recipe.muon:
            self.optimizer = Muon(self.model, self.recipe.learning_rate, self.recipe.weight_decay)
        return super().create_optimizer(model)

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        rate = self.args.learning_rate * self.budget.learning_rate_factor(self.state.global_step)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        early = self.state.global_step < self.recipe.epochs_before_dropout * self.steps_per_epoch
        for module, probability in self.dropouts.items():
            module.p = 0.0 if early else probability
        return super().training_step(*args, **kwargs)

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
    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Means over words. `Trainer`'s own would repeat examples to even out the processes."""
        started, size = time.monotonic(), self.recipe.batch_size
        self.model.eval()
        sums: Counter[str] = Counter()
        starts = range(0, len(self.validation), size)
        for start in starts[self.args.process_index :: self.args.world_size]:
            batch = self.collate(self.validation[start : start + size])
            words = int((batch["labels"] != IGNORED).sum())
            torch.manual_seed(start)  # every checkpoint meets the same draws of a latent variable
            output = self.model(**send_to_device(batch, self.args.device))
            terms = {"loss": output.loss, **(output.get("terms") or {})}
            sums.update({name: term.item() * words for name, term in terms.items()})
            sums.update(words=words, examples=len(batch["labels"]))
        totals: Counter[str] = Counter()
        for part in gather_object([sums]):
            totals.update(part)
        words, examples = totals.pop("words"), totals.pop("examples")
        metrics = {f"eval_{name}": total / max(1, words) for name, total in totals.items()}
        metrics |= {"eval_examples": examples, "eval_runtime": time.monotonic() - started}
        self.log(metrics)
        self.control.should_evaluate = False
        return metrics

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


class _Sealer(TrainerCallback):
    def __init__(self, trainer: DialogTrainer) -> None:
        self.trainer = trainer

    def on_save(self, args: TrainingArguments, state: Any, *_: Any, **__: Any) -> None:
        budget = self.trainer.budget
        self.trainer.accelerator.wait_for_everyone()
        if args.should_save:
            self.trainer.checkpoints.seal(state.global_step, budget.seconds, budget.progress)
