"""Prints 100 random turns with their suggestions, to be labelled, and then counts the labels.

python benchmarks/drafts_to_read.py MODEL TEST > sheet.txt
python benchmarks/drafts_to_read.py MODEL TEST labels.txt

The sheet does not say which are reliable. Each line of the labels is such as `12.0 send`, and a
line `12 routine` marks a turn that calls only for a greeting or a closing.
"""

import random
import sys
from pathlib import Path

from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.evaluation import drafts_of, examples_in
from hf_dialog_copy.modeling import load_model

model = load_model(sys.argv[1])
examples = random.Random(0).sample(examples_in(read_corpus(sys.argv[2]), model.config), 100)
drafts = drafts_of(model, examples)
shuffled = [
    random.Random(n).sample(d.suggestions, len(d.suggestions)) for n, d in enumerate(drafts)
]

if len(sys.argv) < 4:
    for turn, (example, suggestions) in enumerate(zip(examples, shuffled, strict=True)):
        print(f"\n=== turn {turn}")
        for role, text, *_ in example.context(model.config.max_turns):
            print("AGENT:" if role == model.config.reply_role else "CUSTOMER:", *text.split())
        for number, suggestion in enumerate(suggestions):
            print(f"  [{turn}.{number}]", *suggestion.reply.split())
    sys.exit()

labels = dict(line.split() for line in Path(sys.argv[3]).read_text().splitlines() if line.strip())
reliable = [
    {labels[f"{turn}.{n}"] for n, suggestion in enumerate(its) if suggestion.is_reliable}
    for turn, its in enumerate(shuffled)
]
others = [its for turn, its in enumerate(reliable) if labels.get(str(turn)) != "routine"]
for title, turns in ("All", reliable), ("No greeting or closing", others):
    send, harmful = (sum(label in its for its in turns) for label in ("send", "harmful"))
    shown = sum(map(bool, turns))
    print(f"{title}: {len(turns)} turns, {shown} reliable, {send} to send, {harmful} harmful")
