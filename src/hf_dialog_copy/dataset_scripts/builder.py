"""The base of every format: a reader of one file, which `datasets` can also drive."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets

from ..dialogue import Dialogue
from ..errors import InputError, located
from .cleaning import clean
from .files import DataFile
from .options import Notes, ReadOptions


@dataclass
class DialogueConfig(datasets.BuilderConfig):
    options: ReadOptions = ReadOptions()  # noqa: RUF009


class DialogueBuilder(datasets.GeneratorBasedBuilder):
    """Use as `JDDC(data_files="chat.txt")`, then `download_and_prepare()` and `as_dataset()`."""

    VERSION = datasets.Version("1.0.0")  # keys the cache: raise it when a reader's output changes
    BUILDER_CONFIG_CLASS = DialogueConfig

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
        if not self.config.data_files:
            raise InputError("Pass data_files: with data_dir, an edited file would go unnoticed.")
        return [
            datasets.SplitGenerator(split, {"paths": tuple(paths)})
            for split, paths in self.config.data_files.items()
        ]

    def _generate_examples(self, paths: tuple[str, ...]) -> Iterator[tuple[int, dict[str, Any]]]:
        options, notes = self.config.options, Notes()
        files = (DataFile(Path(path), path, options.encoding) for path in paths)
        dialogues = [dialogue for file in files for dialogue in self.read(file, options, notes)]
        with located(", ".join(paths)):
            dialogues, _ = clean(dialogues, options.reply_role, notes)
        for key, dialogue in enumerate(dialogues):
            yield key, {"id": dialogue.id, "messages": [turn._asdict() for turn in dialogue.turns]}
