"""Each model's validation loss after a short run at several learning rates.

python benchmarks/learning_rates.py TRAIN VALIDATION STEPS RATE,RATE... MODEL...
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import set_seed

from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.modeling import MODELS
from hf_dialog_copy.training import TrainSettings
from hf_dialog_copy.training.checkpoints import Checkpoints
from hf_dialog_copy.training.prepare import Prepared, prepare
from hf_dialog_copy.training.trainer import DialogTrainer, arguments_for

_VALIDATION_DIALOGUES = 80


def loss_after(data: Prepared, settings: TrainSettings) -> str:
    set_seed(0)
    model = MODELS[settings.kind](data.config).attach(data.tokenizer, data.bank)
    with TemporaryDirectory() as folder:
        checkpoints = Checkpoints(Path(folder))
        args = arguments_for(settings, checkpoints.folder)
        trainer = DialogTrainer(model, args, data.train, data.validation, settings, checkpoints)
        trainer.run()
    return f"{trainer.state.best_metric:.3f} ({trainer.budget.seconds:.0f} s)"


def main(train: str, validation: str, steps: str, rates: str, *kinds: str) -> None:
    corpus = read_corpus(train)
    held_out = read_corpus(validation, usual_split="validation").dialogues
    held_out = held_out[:: max(1, len(held_out) // _VALIDATION_DIALOGUES)]
    for kind in kinds:
        settings = TrainSettings(model=kind, max_steps=int(steps))
        data = prepare(corpus.dialogues, held_out, corpus.reply_role, settings)
        for rate in map(float, rates.split(",")):
            print(kind, rate, loss_after(data, replace(settings, learning_rate=rate)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
