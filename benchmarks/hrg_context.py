"""Whether HRG's replies follow their context, and how much its latent variable is used.

python benchmarks/hrg_context.py MODEL DATA
"""

import random
import sys

import torch

from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.dialogue import examples_of
from hf_dialog_copy.evaluation import EmbeddingSimilarity, vectors_for
from hf_dialog_copy.inputs import as_chat
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.training.examples import TrainingExample, collator_for

BATCH = 256


@torch.no_grad()
def main(folder: str, data: str) -> None:
    model = load_model(folder)
    config, dialogues = model.config, read_corpus(data, split="test").dialogues
    examples = [example for d in dialogues for example in examples_of(d, config.reply_role)]
    batches = [slice(start, start + BATCH) for start in range(0, len(examples), BATCH)]
    chats = [as_chat(example.context(config.max_turns), config) for example in examples]
    acts = [example.reply.act for example in examples]
    references = [example.reply.content for example in examples]
    vectors = vectors_for([], model.case_bank)

    for name, given in (("own", chats), ("shuffled", random.Random(0).sample(chats, len(chats)))):
        replies = [[r] for b in batches for r in model.reply(given[b], dialog_act=acts[b])]
        scores = EmbeddingSimilarity().compute(
            predictions=replies, references=references, vectors=vectors
        )
        print(f"{name} contexts:", {metric: round(value, 2) for metric, value in scores.items()})

    collate, items = (
        collator_for(model.vocabulary, config),
        [TrainingExample(e, (), []) for e in examples],
    )
    kl = sum(model(**collate(items[b])).terms["kl"] * len(items[b]) for b in batches)
    print(f"KL of z: {kl / len(items):.2f} nats a reply")


if __name__ == "__main__":
    main(*sys.argv[1:])
