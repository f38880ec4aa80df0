"""Prints 100 random reliable first suggestions, each with its conversation and the true reply.

python benchmarks/reliable_sample.py MODEL TEST
"""

import random
import sys
from itertools import islice

from hf_dialog_copy import suggest
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.evaluation import examples_in
from hf_dialog_copy.inputs import as_chat
from hf_dialog_copy.modeling import load_model


def main(folder: str, data: str) -> None:
    model = load_model(folder)
    examples = examples_in(read_corpus(data), model.config)
    random.Random(0).shuffle(examples)
    chats = (as_chat(x.context(model.config.max_turns), model.config) for x in examples)
    firsts = (suggest(model, chat, 1).suggestions[0] for chat in chats)
    reliable = (pair for pair in zip(examples, firsts, strict=True) if pair[1].is_reliable)
    for number, (example, first) in enumerate(islice(reliable, 100), 1):
        print(number, *(f"{turn.role}: {turn.content}" for turn in example.context(2)), sep="\n")
        print(f"suggested: {first.reply}\ntrue: {example.reply.content}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
