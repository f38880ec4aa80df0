from pathlib import Path
from typing import Any

import torch
from transformers import TrainingArguments

from ..utils.precision import is_bfloat16_fast
from .settings import TrainSettings

_LONGEST_WAIT = 24 * 3600  # seconds, while the first process awaits the folder's lock


class Arguments(TrainingArguments):
    @property
    def n_gpu(self) -> int:
        """One GPU to a process: DataParallel cannot split our batches."""
        return min(1, super().n_gpu)


def common_arguments(seed: int) -> dict[str, Any]:
    """Those of the reranker's training too. `Budget` sets the rate and shows the progress."""
    on_gpu = torch.cuda.is_available()
    bf16 = on_gpu and is_bfloat16_fast("cuda")
    return {
        "use_cpu": not on_gpu,
        "bf16": bf16,
        "fp16": on_gpu and not bf16,
        "seed": seed,
        "lr_scheduler_type": "constant",
        "optim": "adamw_torch_fused",
        "dataloader_pin_memory": False,
        "ddp_find_unused_parameters": False,
        "ddp_timeout": _LONGEST_WAIT,
        "logging_steps": 50,
        "disable_tqdm": True,
        "report_to": "none",
    }


def arguments_for(settings: TrainSettings, checkpoints: Path) -> Arguments:
    return Arguments(
        output_dir=str(checkpoints),
        learning_rate=settings.recipe.learning_rate,
        weight_decay=settings.recipe.weight_decay,
        max_grad_norm=settings.recipe.max_grad_norm,
        adam_beta2=0.98,
        per_device_eval_batch_size=settings.recipe.batch_size,
        remove_unused_columns=False,
        # The sampler makes the whole run one epoch. `Budget` adds the earlier validations.
        eval_strategy="epoch",
        save_strategy="epoch",
        save_total_limit=3,  # the best, the newest, and the one before in case the newest is torn
        load_best_model_at_end=True,
        metric_for_best_model="loss",
        **common_arguments(settings.seed),
    )
