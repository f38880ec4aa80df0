"""Each format as a `datasets` builder. The readers do without that library, which loads slowly."""

import glob
import shutil
import weakref
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, ClassVar

import datasets

from ..utils.errors import InputError, located
from .cleaning import clean
from .corpus import dialogues_of
from .files import find_files
from .options import Notes, ReadOptions


@dataclass
class DialogueConfig(datasets.BuilderConfig):
    options: ReadOptions = ReadOptions()  # noqa: RUF009


class DialogueBuilder(datasets.GeneratorBasedBuilder):
    """Use as `JDDC(data_files="chat.txt")`, then `download_and_prepare()` and `as_dataset()`."""

    VERSION = datasets.Version("1.1.0")  # keys the cache: raise it when a reader's output changes
    BUILDER_CONFIG_CLASS = DialogueConfig
    FORMAT: ClassVar[str | None]

    def __init__(
        self, cache_dir: str | None = None, *args: Any, data_dir: str | None = None, **kwargs: Any
    ) -> None:
        """The text is not blanked. Without a `cache_dir`, it is on disk only while this lives."""
        if data_dir:  # only `data_files` are watched for edits
            data_dir = str(Path(data_dir).resolve())
            kwargs["data_files"] = f"{glob.escape(data_dir)}/**"
        self._is_cached = cache_dir is not None
        if cache_dir is None:
            cache_dir = mkdtemp(prefix="dialog-copy-")  # for its owner alone
            weakref.finalize(self, shutil.rmtree, cache_dir, ignore_errors=True)
        super().__init__(cache_dir, *args, data_dir=data_dir, **kwargs)

    def as_dataset(self, split: Any = None, in_memory: bool = False) -> Any:
        return super().as_dataset(split, in_memory or not self._is_cached)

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
        name = ", ".join(path for path, _ in parts)
        dialogues = list(dialogues_of(files, name, replace(options, format=self.FORMAT), notes))
        with located(name):
            dialogues, _ = clean(dialogues, options.reply_role, notes)
        for number, dialogue in enumerate(dialogues):
            given = dialogue.to_dict()["messages"]
            messages = [{key: m.get(key) for key in ("role", "content", "act")} for m in given]
            yield number, {"id": dialogue.id, "messages": messages}


class Transcripts(DialogueBuilder):
    FORMAT = None  # a plain table, or any export


class JDDC(DialogueBuilder):
    FORMAT = "jddc"


class CDD(DialogueBuilder):
    FORMAT = "cdd"


class SGD(DialogueBuilder):
    FORMAT = "sgd"


class DailyDialog(DialogueBuilder):
    FORMAT = "dailydialog"
