"""How many customers' details a model keeps or says, and a sample of replies to read.

python benchmarks/privacy.py leaks MODEL DATA
python benchmarks/privacy.py sample DATA [CONVERSATIONS]

The names and codes are found here by plain patterns, so that the product does not judge itself.
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from hf_dialog_copy import Dialogue, suggest
from hf_dialog_copy.configuration import DialogConfig
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.dialogue import examples_of
from hf_dialog_copy.inputs import as_chat
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.retrieval import stored_id
from hf_dialog_copy.store.ingest import ingest

ADDRESSED = re.compile(r"(?:\b(?:Hi|Hey|Hello),? |[a-z], )([A-Z][a-z]{2,})(?=[.!?,])")
CODE = re.compile(r"\b(?:(?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{6}|\d{10,})\b")
REPLIES_READ = 200


def texts_of(dialogue: Dialogue, role: str | None = None) -> list[str]:
    return [turn.content for turn in dialogue.turns if role in (None, turn.role)]


def words_in(texts: Iterable[str]) -> list[str]:
    return [word for text in texts for word in re.findall(r"\w+", text)]


def addressed_in(dialogue: Dialogue) -> list[str]:
    return [name for text in texts_of(dialogue, "assistant") for name in ADDRESSED.findall(text)]


def first_names(dialogues: Sequence[Dialogue]) -> set[str]:
    """Words that agents address, in at least half of the places where they write them."""
    addressed = Counter(name for dialogue in dialogues for name in addressed_in(dialogue))
    written = Counter(word for d in dialogues for word in words_in(texts_of(d, "assistant")))
    return {name for name, count in addressed.items() if 2 * count >= written[name]}


def leaks(folder: str, data: str) -> None:
    model, dialogues = load_model(folder), read_corpus(data).dialogues
    names = first_names(dialogues)
    bank = {d.id: set(words_in(texts_of(d))) for d in model.case_bank.dialogues}
    given: dict[str, list[str]] = {"names": [], "codes": []}
    left: dict[str, list[str]] = {"names": [], "codes": []}
    for dialogue in dialogues:
        codes = CODE.findall(" ".join(texts_of(dialogue, "user")))
        for kind, found in ("names", names.intersection(addressed_in(dialogue))), ("codes", codes):
            given[kind] += found
            left[kind] += bank[stored_id(dialogue.id, model.config)].intersection(found)
    for kind, found in given.items():
        print(f"{kind} left in the bank: {len(left[kind])} of {len(found)}", *sorted(left[kind]))

    tests = read_corpus(data, split="test").dialogues
    examples = [example for d in tests for example in examples_of(d, "assistant")]
    strangers, count = [], 0
    for example in examples:
        context = example.context(example.position)
        own = set(words_in(turn.content for turn in context))
        for suggestion in suggest(model, as_chat(context, model.config)).suggestions:
            count += 1
            if (names & set(words_in([suggestion.reply]))) - own:
                strangers.append(suggestion.reply)
    print(f"drafts with a stranger's name: {len(strangers)} of {count}", *strangers[:20], sep="\n")


def sample(data: str, conversations: str | None = None) -> None:
    """Print those of some random replies that lose a word, before and after."""
    chance, dialogues = random.Random(0), read_corpus(data).dialogues
    if conversations:
        dialogues = chance.sample(dialogues, int(conversations))
    pairs = [
        pair
        for d in ingest(dialogues, "assistant", DialogConfig()).new
        for pair in zip(
            *(texts_of(x, "assistant") for x in (d.original, d.entry.dialogue)), strict=True
        )
    ]
    read = chance.sample(pairs, min(REPLIES_READ, len(pairs)))
    changed = [(before, after) for before, after in read if before != after]
    for before, after in changed:
        print(f"- {before!r}\n+ {after!r}")
    print(f"{len(changed)} of {len(read)} replies have a blank")


if __name__ == "__main__":
    {"leaks": leaks, "sample": sample}[sys.argv[1]](*sys.argv[2:])
