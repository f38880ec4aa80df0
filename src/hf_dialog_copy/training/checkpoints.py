"""The output folder while training is unfinished: what may be resumed, and what replaced."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from ..dataset_scripts import Corpus
from ..modeling import DialogModel
from ..modeling.saving.commits import SCRATCH, is_bookkeeping
from ..privacy import Policy
from ..utils.cache import digest
from ..utils.errors import InputError
from .settings import TrainSettings

_MAY_CHANGE = ("max_minutes", "resume", "overwrite", "reranker", "public", "private")
_RUN = "run.json"
_CLOCK = "clock.json"  # written last: a checkpoint without it is torn


def describe_run(
    settings: TrainSettings,
    corpora: list[Corpus | None],
    base: DialogModel | None,
    processes: int,
    declared: Policy,
) -> dict[str, object]:
    """All that must be the same when a run is resumed."""
    data, validation = (
        corpus and digest([corpus.reply_role, *corpus.dialogues]) for corpus in corpora
    )
    return {
        **{key: str(value) for key, value in asdict(settings).items() if key not in _MAY_CHANGE},
        "data": data,
        "validation": validation,
        "processes": processes,
        "public or private phrases": digest([data, declared.to_dict()]),
        "starting model": base and base.config.digest,
    }


class Checkpoints:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.folder = output / "checkpoints"

    @property
    def is_finished(self) -> bool:
        return (self.output / "config.json").exists() and not (self.folder / _RUN).exists()

    def check_writable(self, settings: TrainSettings) -> None:
        """Refuse to replace anything that the user has not asked to have replaced."""
        if self.output.exists() and not self.output.is_dir():
            raise InputError(f"{self.output} is a file. --output takes a folder.")
        is_ours = (self.folder / _RUN).exists()
        if not is_ours and self.folder.exists() and any(self.folder.iterdir()):
            raise InputError(f"{self.folder} is not from dialog-copy. Choose another --output.")
        if settings.overwrite or (settings.resume and (is_ours or self.is_finished)):
            return
        if self.latest():
            raise InputError(
                f"{self.output} holds an unfinished run. "
                "Pass --resume to go on with it, or --overwrite to start again."
            )
        if any(path != self.folder and not is_bookkeeping(path) for path in self.output.glob("*")):
            raise InputError(
                f"{self.output} already exists and is not empty. "
                "Choose another --output, or pass --overwrite to replace the model there."
            )

    def check_same_run(self, run: dict[str, object]) -> None:
        saved = json.loads((self.folder / _RUN).read_bytes()) if self.latest() else run
        if changed := [name for name in run if saved.get(name) != run[name]]:
            raise InputError(
                f"Cannot resume {self.output}: it was started with different "
                f"{', '.join(changed)}. Use the same again, or --overwrite in place of --resume."
            )

    def begin(self, run: dict[str, object], resume: bool) -> None:
        for checkpoint in self.folder.glob("checkpoint-*"):
            if not (resume and (checkpoint / _CLOCK).exists()):
                shutil.rmtree(checkpoint)
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.latest():
            (self.folder / _RUN).write_text(json.dumps(run), encoding="utf-8")

    def mark_complete(self, step: int, seconds: float, progress: float) -> None:
        unfinished = self.folder / f"checkpoint-{step}" / "clock.tmp"
        unfinished.write_text(json.dumps([seconds, progress]), encoding="utf-8")
        unfinished.replace(unfinished.with_name(_CLOCK))

    def latest(self) -> Path | None:
        complete = (clock.parent for clock in self.folder.glob(f"checkpoint-*/{_CLOCK}"))
        return max(complete, key=lambda path: int(path.name.split("-")[1]), default=None)

    def clock(self, checkpoint: Path) -> tuple[float, float]:
        """Seconds spent and share of the budget used."""
        seconds, progress = json.loads((checkpoint / _CLOCK).read_bytes())
        return seconds, progress

    def remove(self) -> None:
        # Renamed first, so that a kill here cannot leave half a run to resume.
        shutil.rmtree(self.folder.replace(self.output / SCRATCH))
