"""Whether first suggestions take their values from the records, and make up no specifics.

python benchmarks/records.py MODEL FILE [DIALOGUES]

The patterns here share nothing with the product's.
"""

import gzip
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator

from hf_dialog_copy.evaluation import score
from hf_dialog_copy.modeling import load_model

SPELLED = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: str(number) for number, word in enumerate(SPELLED.split())}
SPECIFIC = re.compile(r"\d+(?:[.:]\d+)?|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b")


def holds(text: str, value: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.I))


def values_in(record: object) -> Iterator[str]:
    if isinstance(record, dict | list):
        for item in record.values() if isinstance(record, dict) else record:
            yield from values_in(item)
    elif record not in ("", None) and not isinstance(record, bool):
        yield str(record)


def specifics_in(text: str) -> list[str]:
    return SPECIFIC.findall(text.lower().replace(",", ""))


def sources_in(chat: list[dict]) -> set[str]:
    text = " ".join(message["content"] for message in chat).lower()
    spelled = {NUMBERS[word] for word in re.findall(r"\w+", text) if word in NUMBERS}
    return {*specifics_in(text), *re.findall(r"\d+", text), *spelled}


def main(folder: str, file: str, count: str = "1000") -> None:
    with gzip.open(file) as lines:
        dialogues = [json.loads(line)["messages"] for line in lines]
    random.Random(0).shuffle(dialogues)
    examples = [
        (messages[:n], message["content"])
        for messages in dialogues[: int(count)]
        for n, message in enumerate(messages)
        if n and message["role"] == "assistant"
    ]
    model = load_model(folder)
    chats, truths = zip(*examples, strict=True)
    # A model that was trained without the records is not shown them.
    is_shown = getattr(model.config, "reads_records", False)
    replies = model.reply([[m for m in c if is_shown or m["role"] != "tool"] for c in chats])

    counts: Counter[str] = Counter()
    for chat, truth, reply in zip(chats, truths, replies, strict=True):
        said = " ".join(m["content"] for m in chat if m["role"] != "tool")
        records = [json.loads(m["content"]) for m in chat if m["role"] == "tool"]
        taken = {v for v in values_in(records[-1:]) if holds(truth, v) and not holds(said, v)}
        specifics, sources = specifics_in(reply), sources_in(chat)
        counts.update(
            values=len(taken),
            found=sum(holds(reply, value) for value in taken),
            specifics=len(specifics),
            unsourced=sum(specific not in sources for specific in specifics),
            blanks=bool(re.search(r"\[[a-z ]+\d*\]", reply)),
        )
    print(f"{len(replies):,} replies:", score(replies, truths))
    print(f"New values of the latest record: {counts['found']:,} of {counts['values']:,} drafted")
    print(f"Specifics with no source: {counts['unsourced']:,} of {counts['specifics']:,}")
    print(f"Replies with a blank: {counts['blanks']:,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
