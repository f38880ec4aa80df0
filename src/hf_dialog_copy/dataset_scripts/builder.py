"""The base of every format: a reader of one file, which `datasets` can also drive."""

import glob
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets

from ..dialogue import Dialogue
from ..errors import InputError, located
from .cleaning import clean
from .files import DataFile, find_files
from .options import Notes, ReadOptions


@dataclass
class DialogueConfig(datasets.BuilderConfig):
    options: ReadOptions = ReadOptions()  # noqa: RUF009


class DialogueBuilder(datasets.GeneratorBasedBuilder):
    """Use as `JDDC(data_files="chat.txt")`, then `download_and_prepare()` and `as_dataset()`."""

    VERSION = datasets.Version("1.0.1")  # keys the cache: raise it when a reader's output changes
    BUILDER_CONFIG_CLASS = DialogueConfig

    def __init__(self, *args: Any, data_dir: str | None = None, **kwargs: Any) -> None:
        if data_dir:  # only `data_files` are watched for edits
            data_dir = str(Path(data_dir).resolve())
            kwargs["data_files"] = f"{glob.escape(data_dir)}/**"
        super().__init__(*args, data_dir=data_dir, **kwargs)

    @staticmethod
    def recognises(file: DataFile) -> bool:
        raise NotImplementedError

    @staticmethod
    def read(file: DataFile, options: ReadOptions, notes: Notes) -> Iterator[Dialogue]:
        raise NotImplementedError

    def _info(self) -> datasets.DatasetInfo:
        text = datasets.Value("string")
        messages = datasets.List({"role": text, "content": text, "act": text})
        return datasets.DatasetInfo(features=datasets.Features(id=text, messages=messages))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        config = self.config
        sources = {"train": [config.data_dir]} if config.data_dir else config.data_files
        if not sources:
            raise InputError("Pass data_files or data_dir.")
        splits = defaultdict(list)
        for named, paths in sources.items():
            for path in paths:
                for split in find_files(Path(path), None, Notes()):
                    splits[split or named].append((path, split))
        return [datasets.SplitGenerator(name, {"parts": tuple(p)}) for name, p in splits.items()]

    def _generate_examples(
        self, parts: tuple[tuple[str, str | None], ...]
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        options, notes = self.config.options, Notes()
        files = [
            file
            for path, split in parts
            for file in find_files(Path(path), options.encoding, notes)[split]
        ]
        dialogues = [dialogue for file in files for dialogue in self.read(file, options, notes)]
        with located(", ".join(path for path, _ in parts)):
            dialogues, _ = clean(dialogues, options.reply_role, notes)
        for key, dialogue in enumerate(dialogues):
            yield key, {"id": dialogue.id, "messages": [turn._asdict() for turn in dialogue.turns]}
