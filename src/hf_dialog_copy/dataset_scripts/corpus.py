"""Any source of conversations as one `Corpus`.

Files are read afresh each time, so no cache goes stale or keeps a copy of customers' words.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ..dialogue import Dialogue, examples_of
from ..utils.errors import InputError, located
from . import cdd, dailydialog, exports, jddc, sgd, transcripts
from .cleaning import clean
from .columns import NoMessages
from .files import DATA_SUFFIXES, DataFile, find_files
from .options import Notes, ReadOptions
from .records import dialogues_in
from .splits import split_name
from .tables import numbered_table

if TYPE_CHECKING:  # it takes seconds to import, and files need none of it
    import datasets


class Reader(Protocol):
    """A format's module."""

    def recognises(self, file: DataFile) -> bool: ...

    def read(self, file: DataFile, options: ReadOptions, notes: Notes) -> Iterator[Dialogue]: ...


# In the order in which they are tried.
FORMATS: dict[str, Reader] = {
    "dailydialog": dailydialog,
    "jddc": jddc,
    "cdd": cdd,
    "sgd": sgd,
    "transcripts": transcripts,
}

Source: TypeAlias = str | os.PathLike[str] | Iterable[Any]  # such as a list or a `Dataset`
Splits = Mapping[str | None, Sequence[Any]]  # files, or collections of records


@dataclass
class Corpus:
    dialogues: list[Dialogue]
    reply_role: str
    notes: Notes

    def summary(self) -> str:
        counts = [sum(1 for _ in examples_of(d, self.reply_role)) for d in self.dialogues]
        roles = Counter(turn.role for dialogue in self.dialogues for turn in dialogue.turns)
        shown = [f"{role} ({count:,} turns)" for role, count in roles.most_common(8)]
        shown += [f"{len(roles) - 8:,} more"] * (len(roles) > 8)
        notes = self.notes + Notes(
            {"dialogues give no example: nobody is answered": counts.count(0)}
        )
        return "\n".join(
            [
                f"{len(self.dialogues):,} dialogues, {sum(counts):,} examples",
                f"  roles: {', '.join(shown)}; the replying role is {self.reply_role}",
                *(f"  {count:,} {note}" for note, count in notes.items()),
            ]
        )

    def require_examples(self) -> "Corpus":
        if not any(any(examples_of(dialogue, self.reply_role)) for dialogue in self.dialogues):
            raise InputError(f"No examples: {self.reply_role!r} never speaks after somebody else.")
        return self


def read_corpus(
    source: Source,
    options: ReadOptions | None = None,
    split: str | None = None,
    *,
    usual_split: str = "train",
    usual_role: str | None = None,
) -> Corpus:
    """Read a file, folder, zip archive, Hub dataset, `datasets.Dataset` or list of chats.

    Args:
        options: What cannot be told from a file, such as the name of its text column.
        split: The split to read. It is a mistake if the source has splits but not this one.
        usual_split: The split to read, if none is named and the source has several.
        usual_role: The replying role, if none is named and it speaks.

    Example:
        >>> rows = [{"speaker": "customer", "text": "Hi"}, {"speaker": "agent", "text": "Hello"}]
        >>> [turn.role for turn in read_corpus(rows).dialogues[0].turns]
        ['user', 'assistant']
    """
    options, notes = options or ReadOptions(), Notes()
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the data"
    splits = _splits(source, options, notes)
    parts = _choose(splits, split, usual_split, name, notes)
    dialogues = list(dialogues_of(parts, name, options, notes))
    with located(name):
        return Corpus(*clean(dialogues, options.reply_role, notes, usual_role), notes)


def read_validation(source: Source, options: ReadOptions, reply_role: str) -> Corpus | None:
    """The validation split that a source of training data brings along, if it has one."""
    if not {"train", "validation"} <= _splits(source, options, Notes()).keys():
        return None
    return read_corpus(source, options, "validation", usual_role=reply_role)


def _splits(source: Source, options: ReadOptions, notes: Notes) -> Splits:
    if isinstance(source, str | os.PathLike):
        if any(Path(source, name).exists() for name in ("dataset_dict.json", "dataset_info.json")):
            with suppress(FileNotFoundError):  # it was not written by `save_to_disk`
                from datasets import load_from_disk

                return _splits(load_from_disk(os.fspath(source)), options, notes)
        if Path(source).exists():
            return find_files(Path(source), options.encoding, notes)
        source = _from_hub(os.fspath(source))
    import datasets

    if isinstance(source, datasets.DatasetDict):
        return {split_name(str(name)): [dataset] for name, dataset in source.items()}
    return {None: [source]}


def _from_hub(name: str) -> "datasets.DatasetDict":
    path = Path(name)
    is_file_name = name.lower().endswith((*DATA_SUFFIXES, ".gz", ".zip"))
    if is_file_name or path.parent.exists() or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        raise InputError(f"{name}: no such file or folder.")
    from datasets import load_dataset

    try:
        return load_dataset(name)
    except Exception as error:  # the library's errors share no base
        raise InputError(f"{name}: no such file or folder, nor a Hub dataset ({error})") from error


def _choose(splits: Splits, split: str | None, usual: str, name: str, notes: Notes) -> list[Any]:
    if list(splits) == [None] or (split is None and len(splits) == 1):
        return list(*splits.values())
    wanted = split_name(split or usual)
    chosen = [*splits.get(wanted, ()), *(splits.get(None, ()) if wanted == "train" else ())]
    if not chosen:
        known = ", ".join(dict.fromkeys(key or "train" for key in splits))
        raise InputError(f"{name} has no {wanted} split. It has: {known}.")
    for other, parts in splits.items():
        if (other or "train") != wanted:
            files = [part.path.name for part in parts if isinstance(part, DataFile)]
            shown = f": {', '.join(files[:5])}" * bool(files)
            notes[f"files or parts left out, as the {other or 'train'} split{shown}"] += len(parts)
    return chosen


def dialogues_of(
    parts: Sequence[Any], name: str, options: ReadOptions, notes: Notes
) -> Iterator[Dialogue]:
    """Those of some files, or of collections of records, as they are before cleaning."""
    threads, unread = exports.Threads(notes), list[NoMessages]()
    # These flags say that the user wants a table read column by column.
    is_plain = options.format or options.context_column or options.reply_column
    for part in parts:
        if not isinstance(part, DataFile):
            table = numbered_table(name, _records(part))
            rest = table if is_plain else exports.read_table(table, options, threads)
            yield from dialogues_in(rest, options, notes) if rest else ()
            continue
        file = replace(part)  # a copy, so that the file's text is freed once it is read
        try:
            if (reader := _format_of(file, options)) is not transcripts or is_plain:
                yield from reader.read(file, options, notes)
            else:
                for table in exports.read_file(file, options, threads, notes):
                    yield from dialogues_in(table, options, notes)
        except NoMessages as error:
            unread.append(error)
        if file.encoding and not file.encoding.lower().startswith(("utf", "ascii")):
            notes[f"files read as {file.encoding} (--encoding names another)"] += 1
    # An export comes with lists of channels, tags and the like.
    if unread and not threads:
        raise unread[0]
    notes["files skipped: no messages in them"] += len(unread)
    with located(name):
        yield from threads.dialogues()


def _format_of(file: DataFile, options: ReadOptions) -> Reader:
    if options.format is None:
        return next(reader for reader in FORMATS.values() if reader.recognises(file))
    if options.format not in FORMATS:
        raise InputError(f"Unknown format {options.format!r}. Known: {', '.join(FORMATS)}.")
    return FORMATS[options.format]


def _records(collection: Iterable[Any]) -> Iterator[Any]:
    import datasets

    features = getattr(collection, "features", None) or {}
    labels = {key: kind for key, kind in features.items() if isinstance(kind, datasets.ClassLabel)}
    if isinstance(collection, datasets.Dataset | datasets.IterableDataset):
        collection = collection.with_format(None)  # plain values, not tensors or data frames
    for record in collection:
        if isinstance(record, Dialogue):
            yield record.to_dict()
        else:
            named = {
                key: kind.names[record[key]] for key, kind in labels.items() if record[key] >= 0
            }
            yield record | named if named else record
