"""How often a model trained on the sample corpus copies an unseen order number exactly.

python benchmarks/order_numbers.py models/demo
"""

import re
import sys

from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.sample import sample_chats


def main(folder: str) -> None:
    model = load_model(folder)
    copied = []
    for chat in sample_chats(600, seed=99):
        messages = chat["messages"]
        for position in range(1, len(messages), 2):
            if order := re.search(r"[Oo]rder ([A-Z\d-]{7,})", messages[position]["content"]):
                copied.append(order[1] in model.reply([messages[:position]])[0])
    print(f"{sum(copied)} of {len(copied)}")


if __name__ == "__main__":
    main(sys.argv[1])
