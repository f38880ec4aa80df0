"""How many paraphrases find their approved answer, and how many near misses get one as reliable.

python benchmarks/approved.py MODEL benchmarks/approved_test.json
"""

import json
import sys
from pathlib import Path

from hf_dialog_copy import suggest
from hf_dialog_copy.cases import add_answers
from hf_dialog_copy.modeling import load_model

model, items = load_model(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))
add_answers(model, [{"question": item["question"], "answer": item["answer"]} for item in items])


def answers_to(question: str) -> list[str]:
    found = suggest(model, [{"role": "user", "content": question}]).suggestions
    return [its.reply for its in found if its.kind == "approved" and its.is_reliable]


found = [answers_to(text)[:1] == [item["answer"]] for item in items for text in item["paraphrases"]]
wrong = [bool(answers_to(text)) for item in items for text in item["near_misses"]]
print(f"Paraphrases with their answer first and reliable: {sum(found)} of {len(found)}")
print(f"Near misses with any reliable answer: {sum(wrong)} of {len(wrong)}")
