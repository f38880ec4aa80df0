"""Quality after the same minutes of training. A finished run is kept, and not made again."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from conversations import exchanges_in
from fine_tuning import FineTuned

from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.evaluation import draft_replies, score
from hf_dialog_copy.training import TrainSettings, train

Scores = dict[str, float]


def _kept(file: Path, measure: Callable[[], Scores]) -> Scores:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(measure()))
    return json.loads(file.read_text())


def ours(data: Path, work: Path, minutes: float) -> Scores:
    """Leaves the model in `work`/ccn-`minutes`."""

    def measure() -> Scores:
        started = time.monotonic()
        settings = TrainSettings(max_minutes=minutes, overwrite=True)
        files = data / "train.jsonl.gz", work / f"ccn-{minutes:g}", data / "validation.jsonl.gz"
        model = train(*files, settings)
        seconds = round(time.monotonic() - started)
        drafts = draft_replies(model, read_corpus(data / "test.jsonl.gz"), decoded=True)
        references = [draft.example.reply.content for draft in drafts]
        return score([draft.reply for draft in drafts], references) | {"seconds": seconds}

    return _kept(work / f"ccn-{minutes:g}.json", measure)


def flan_t5(data: Path, work: Path, minutes: float) -> Scores:
    def measure() -> Scores:
        model = FineTuned(exchanges_in(data / "train.jsonl.gz"), minutes)
        test = exchanges_in(data / "test.jsonl.gz")
        return score(list(model.replies(test)), [e.reply for e in test]) | {"steps": model.steps}

    return _kept(work / f"flan-t5-{minutes:g}.json", measure)
