"""Whether the best of three suggestions beats one reply, and confidence tracks quality.

python benchmarks/suggestions.py MODEL DATA [EVERY_NTH]
"""

import sys
import time

import numpy as np

from hf_dialog_copy import suggest
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.dialogue import examples_of
from hf_dialog_copy.evaluation import score
from hf_dialog_copy.evaluation.wording import rouge
from hf_dialog_copy.inputs import as_chat
from hf_dialog_copy.modeling import load_model


def main(folder: str, data: str, every: str = "1") -> None:
    model, corpus = load_model(folder), read_corpus(data)
    examples = [e for d in corpus.dialogues for e in examples_of(d, corpus.reply_role)]
    examples = examples[:: int(every)]
    references = np.array([example.reply.content for example in examples])
    chats = [as_chat(e.context(model.config.max_turns), model.config) for e in examples]
    started = time.monotonic()
    found = [suggest(model, chat).suggestions for chat in chats]
    each = 1000 * (time.monotonic() - started) / len(chats)
    full = np.mean([len(drafts) == 3 for drafts in found])
    print(f"{len(chats)} conversations, {each:.0f} ms each; {full:.1%} get three suggestions")

    def best_of(drafts: list, reference: str) -> str:
        return max((d.reply for d in drafts), key=lambda text: rouge(text, reference)["rougeL"])

    first = np.array([drafts[0].reply for drafts in found])
    print("One reply:", score(first, references))
    print("Best of three:", score(list(map(best_of, found, references)), references))
    confidences = np.array([drafts[0].confidence for drafts in found])
    order = np.argsort(-confidences, kind="stable")
    quarters = np.array_split(order, 4)
    parts = {f"Quarter {n}": quarter for n, quarter in enumerate(quarters, 1)}
    for name, rows in (parts | {"Quarters 2 to 4": np.concatenate(quarters[1:])}).items():
        reach = f"{confidences[rows].min():.2f} to {confidences[rows].max():.2f}"
        print(f"{name}, confidence {reach}:", score(first[rows], references[rows]))


if __name__ == "__main__":
    main(*sys.argv[1:])
