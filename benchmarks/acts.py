"""What the true act adds to CCN's first suggestion, and whether any other act is followed too.

python benchmarks/acts.py MODEL FILE [DIALOGUES]

It reads the same dialogues as records.py, which gives the score with no act.
"""

import gzip
import json
import random
import sys
from statistics import fmean

from hf_dialog_copy.evaluation import ActJudge, score
from hf_dialog_copy.modeling import load_model

OTHERS = 300  # replies that are asked for an act other than their own


def main(folder: str, file: str, count: str = "1000") -> None:
    with gzip.open(file) as lines:
        dialogues = [json.loads(line)["messages"] for line in lines]
    (rng := random.Random(0)).shuffle(dialogues)
    examples = [
        (messages[:n], message["content"], message["act"])
        for messages in dialogues[: int(count)]
        for n, message in enumerate(messages)
        if n and message.get("act")
    ]
    chats, truths, acts = map(list, zip(*examples, strict=True))
    model = load_model(folder)
    judge = ActJudge(case.reply for case in model.case_bank.cases)

    def found(replies: list[str], asked: list[str]) -> str:
        return f"{fmean(map(str.__eq__, judge(replies), asked)):.1%}"

    replies = model.reply(chats, dialog_act=acts)
    print(f"True act: {score(replies, truths)}, found in {found(replies, acts)}")
    missed = [n for n, act in enumerate(model.predict_acts(chats)) if act != acts[n]]
    its_truths, unasked = [truths[n] for n in missed], model.reply([chats[n] for n in missed])
    print(f"In the {len(missed) / len(chats):.1%} of turns where it expects another act:")
    print(f"  with no act {score(unasked, its_truths)}")
    print(f"  with the true one {score([replies[n] for n in missed], its_truths)}")
    others = [rng.choice([a for a in model.config.acts if a != act]) for act in acts[:OTHERS]]
    print(f"Another act: found in {found(model.reply(chats[:OTHERS], dialog_act=others), others)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
