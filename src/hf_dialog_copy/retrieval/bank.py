"""The case bank: past dialogues, each of whose replies is a case, and an index to find them."""

import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Self

from ..configuration import DialogConfig
from ..dialogue import Dialogue, Example, Turn, examples_of
from ..errors import InputError
from .bm25 import BM25Retriever
from .retriever import Context, Retriever

RETRIEVERS: dict[str, type[Retriever]] = {"bm25": BM25Retriever}

_DIALOGUES = "dialogues.jsonl"
_COUNTS = "counts.json"


def fingerprint(dialogue: Dialogue) -> int:
    """Recognises a dialogue as it was before blanking.

    It has only 16 bits, so that it says little about what was blanked. A false match merely
    withholds one unrelated dialogue from one search.
    """
    return zlib.crc32("\n".join(turn.content for turn in dialogue.turns).encode()) & 0xFFFF


class CaseBank:
    FOLDER = "cases"

    def __init__(
        self,
        dialogues: Sequence[Dialogue],
        fingerprints: Sequence[int],
        config: DialogConfig,
        retriever: Retriever | None = None,
    ) -> None:
        """Hold `dialogues` as they will be saved. Without a `retriever`, index them."""
        self.dialogues, self.fingerprints, self.config = dialogues, fingerprints, config
        self.cases: list[Example] = []
        self.ranges: list[range] = []  # the cases of each dialogue
        for dialogue in dialogues:
            start = len(self.cases)
            self.cases += examples_of(dialogue, config.reply_role)
            self.ranges.append(range(start, len(self.cases)))
        kind = _retriever_class(config)
        self.retriever = retriever or kind.build([case.context(kind.TURNS) for case in self.cases])

    def __len__(self) -> int:
        return len(self.cases)

    @staticmethod
    def stored_id(dialogue_id: str, config: DialogConfig) -> str:
        """An export's ids can be e-mail addresses or order numbers, so privacy keeps a digest."""
        return sha256(dialogue_id.encode()).hexdigest()[:16] if config.privacy else dialogue_id

    def search(
        self, context: Context, count: int, excluded: Collection[range] = ()
    ) -> list[Example]:
        """Up to `count` cases like `context`, best first, outside the `excluded` ranges."""
        found = self.retriever.search(context, count, excluded) if count and self.cases else []
        return [self.cases[case] for case in found]

    def own_cases(self, dialogues: Iterable[Dialogue]) -> list[list[range]]:
        """For each dialogue, the cases that came from it or from a copy of it."""
        known: dict[Hashable, list[range]] = defaultdict(list)
        for dialogue, mark, cases in zip(
            self.dialogues, self.fingerprints, self.ranges, strict=True
        ):
            known[dialogue.id].append(cases)
            known[mark].append(cases)
        return [known[self.stored_id(d.id, self.config)] + known[fingerprint(d)] for d in dialogues]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / _DIALOGUES).open("w", encoding="utf-8") as file:
            for dialogue, mark in zip(self.dialogues, self.fingerprints, strict=True):
                record = {**dialogue.to_dict(), "fingerprint": mark}
                print(json.dumps(record, ensure_ascii=False), file=file)
        (folder / _COUNTS).write_text(json.dumps(self._counts()), encoding="utf-8")
        self.retriever.save(folder)

    @classmethod
    def load(cls, folder: Path, config: DialogConfig) -> Self:
        dialogues, fingerprints = [], []
        with (folder / _DIALOGUES).open(encoding="utf-8") as file:
            for record in map(json.loads, file):
                dialogues.append(Dialogue(record["id"], [Turn(**m) for m in record["messages"]]))
                fingerprints.append(record["fingerprint"])
        bank = cls(dialogues, fingerprints, config, _retriever_class(config).load(folder))
        if bank._counts() != json.loads((folder / _COUNTS).read_bytes()):
            raise ValueError(f"{_DIALOGUES} does not hold the cases that were indexed")
        return bank

    @staticmethod
    def files(config: DialogConfig) -> list[str]:
        return [_DIALOGUES, _COUNTS, *_retriever_class(config).FILES]

    def _counts(self) -> dict[str, int]:
        return {"dialogues": len(self.dialogues), "cases": len(self.cases)}


def _retriever_class(config: DialogConfig) -> type[Retriever]:
    if config.retriever not in RETRIEVERS:
        raise InputError(f"Unknown retriever {config.retriever!r}. Known: {', '.join(RETRIEVERS)}.")
    return RETRIEVERS[config.retriever]
