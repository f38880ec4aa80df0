"""What a model's reranker gains and costs, on the first N dialogues of some data.

python benchmarks/reranker.py MODEL DATA N
"""

import sys
import time

from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.dialogue import examples_of
from hf_dialog_copy.evaluation import score
from hf_dialog_copy.inputs import as_chat
from hf_dialog_copy.modeling import load_model


def main(folder: str, data: str, count: str) -> None:
    model = load_model(folder)
    config, dialogues = model.config, read_corpus(data).dialogues[: int(count)]
    examples = [example for d in dialogues for example in examples_of(d, config.reply_role)]
    contexts = [example.context(config.max_turns) for example in examples]
    references = [example.reply.content for example in examples]
    for rerank in (False, True):
        started = time.monotonic()
        found = model.case_bank.search(contexts, config.num_cases, rerank=rerank)
        milliseconds = 1000 * (time.monotonic() - started) / len(examples)
        cases = [[as_chat(case.turns(config.case_turns), config) for case in row] for row in found]
        replies = model.reply([as_chat(context, config) for context in contexts], cases=cases)
        print(f"rerank={rerank}, {len(examples)} replies, {milliseconds:.0f} ms a search")
        print("  first case:", score([row[0].reply.content for row in found], references))
        print("  model:", score(replies, references))


if __name__ == "__main__":
    main(*sys.argv[1:])
