"""Time and peak memory of all that comes before the first training step, on N times a corpus.

python benchmarks/preparation.py DATA N
"""

import json
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.training import TrainSettings
from hf_dialog_copy.training.prepare import prepare
from hf_dialog_copy.training.summary import summary_of


def write_multiplied(data: str, times: int, path: Path) -> None:
    """Each round's turns get a word of their own, so that no text repeats between rounds."""
    dialogues = read_corpus(data).dialogues
    with path.open("w") as file:
        for number in range(times):
            for its_id, turns in dialogues:
                messages = [{"role": t.role, "content": f"{t.content} r{number}"} for t in turns]
                print(json.dumps({"id": f"{its_id}/{number}", "messages": messages}), file=file)


def main(data: str, times: int) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "chats.jsonl"
        write_multiplied(data, times, path)
        started = time.monotonic()
        corpus = read_corpus(path)
        print(
            summary_of(
                prepare(
                    corpus.dialogues,
                    None,
                    corpus.reply_role,
                    TrainSettings(config={"aligned_copy": False}),
                )
            )
        )
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{time.monotonic() - started:.0f} s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
