"""Split a corpus that has no test set: every tenth dialogue is for testing.

python benchmarks/split.py DATA DIR    # writes DIR/train.jsonl and DIR/test.jsonl
"""

import json
import sys
from pathlib import Path

from hf_dialog_copy.dataset_scripts import read_corpus


def main(data: str, folder: Path) -> None:
    lines = [json.dumps(dialogue.to_dict()) + "\n" for dialogue in read_corpus(data).dialogues]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "test.jsonl").write_text("".join(lines[9::10]))
    del lines[9::10]
    (folder / "train.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
