"""The data files in a path, their splits, and their contents."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import chardet

from ..utils.errors import InputError, failure_named, located
from .options import Notes
from .splits import check_splits_meant, split_in, split_name

MAX_FILE_BYTES = 2**30  # after decompression
MAX_EXPANSION = 200  # real transcripts compress some 5 to 20 times
_ANY_EXPANSION_BELOW, _CHUNK_BYTES = 2**24, 2**20
_HEAD_BYTES, _NOT_ASCII = 20_000, bytes(range(128, 256))

SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
MAIL_SUFFIXES = (".eml", ".mbox", ".mbx")
DATA_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".parquet",
    *JSON_SUFFIXES,
    *SHEET_SUFFIXES,
    *MAIL_SUFFIXES,
)

_IN_A_MODEL_FOLDER = ("model.safetensors", "checkpoints/run.json")
_NOT_DATA = re.compile(r"(readme|licen[cs]e|schema|dataset_infos?)\.", re.IGNORECASE)


@dataclass
class DataFile:
    path: Path | zipfile.Path
    name: str  # as the user would find it
    encoding: str | None = None
    # Shared by the files of one source, so that each folder is listed once.
    listings: dict[str, dict[str, "DataFile"]] = field(default_factory=dict, repr=False)

    @property
    def plain_name(self) -> str:
        """The name to go by: in lower case, and without `.gz`."""
        return self.path.name.lower().removesuffix(".gz")

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.plain_name).suffix

    @property
    def stem(self) -> str:
        return self.plain_name.removesuffix(self.suffix)

    @property
    def split(self) -> str | None:
        """That its own name gives."""
        return split_in(self.stem)

    @property
    def is_text(self) -> bool:
        return self.suffix not in (".parquet", *SHEET_SUFFIXES)

    def neighbours(self) -> dict[str, "DataFile"]:
        """All that is in the same folder, by plain name."""
        folder: Any = self.path.parent
        prefix = self.name.removesuffix(self.path.name)
        if prefix not in self.listings:
            files = (DataFile(path, prefix + path.name) for path in folder.iterdir())
            self.listings[prefix] = {file.plain_name: file for file in files}
        return self.listings[prefix]

    def chunks(self) -> Iterator[bytes]:
        too_large = InputError(f"{self.name} is over the limit of 1 GiB a file. Split it up.")
        if isinstance(self.path, Path) and self.path.stat().st_size > MAX_FILE_BYTES:
            raise too_large
        size = 0
        try:
            with self.path.open("rb") as file:
                stream: Any = gzip.open(file) if self.path.name.lower().endswith(".gz") else file  # noqa: SIM115
                while chunk := stream.read(_CHUNK_BYTES):
                    if (size := size + len(chunk)) > MAX_FILE_BYTES:
                        raise too_large
                    if stream is not file:
                        check_expansion(self.name, file.tell(), size)
                    yield chunk
        except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot read {self.name}: {error}") from error

    def read_bytes(self) -> bytes:
        data = io.BytesIO()
        data.writelines(self.chunks())
        return data.getvalue()

    @cached_property
    def text(self) -> str:
        data = self.read_bytes()
        self.encoding = self.encoding or _encoding_of(data)
        return "".join(self._decoded([data], self.encoding))

    def pieces(self) -> Iterator[str]:
        """Its text a little at a time, in the encoding that its start has."""
        self.encoding = self.encoding or self._encoding_of_start
        return self._decoded(self.chunks(), self.encoding)

    def _decoded(self, chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
        try:
            for number, piece in enumerate(codecs.iterdecode(chunks, encoding)):
                yield piece if number else piece.removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"Cannot read {self.name} as text ({error}). Name its encoding with --encoding."
            ) from error

    @cached_property
    def _encoding_of_start(self) -> str:
        start = next(self.chunks(), b"")
        # A character that is cut in two would hide the encoding.
        return _encoding_of(start.rstrip(_NOT_ASCII) if len(start) == _CHUNK_BYTES else start)

    @cached_property
    def head(self) -> str:
        """Enough of its text to tell its format by."""
        start = next(self.chunks(), b"")[:_HEAD_BYTES]
        with failure_named(f"read {self.name} as text in that --encoding"):
            text = start.decode(self.encoding or self._encoding_of_start, errors="ignore")
        return text.removeprefix("\ufeff")

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, with their numbers."""
        numbered = enumerate(lines_in(self.text), 1)
        return ((number, line.rstrip("\r\n")) for number, line in numbered if line.strip())

    @property
    def first_line(self) -> str:
        return re.split(r"[\r\n]", self.head.lstrip(), maxsplit=1)[0]


def _encoding_of(data: bytes) -> str:
    encoding = chardet.detect(data, max_bytes=len(data) or 1)["encoding"]
    return "utf-8" if encoding in (None, "ascii") else encoding


def lines_in(text: str) -> Iterator[str]:
    """With their ends as they are. A `StringIO` would take four bytes for each character."""
    data = io.BytesIO(text.encode(errors="surrogatepass"))
    return io.TextIOWrapper(data, "utf-8", "surrogatepass", newline="")


def check_expansion(name: object, packed: int, unpacked: int) -> None:
    if unpacked > max(_ANY_EXPANSION_BELOW, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} expands to more than {MAX_EXPANSION} times its size, which is over the limit. "
            "If it really holds that much, save it uncompressed."
        )


def find_files(path: Path, encoding: str | None, notes: Notes) -> dict[str | None, list[DataFile]]:
    """The files of each split. Those whose names give no split are under `None`."""
    if path.is_dir():
        root: Path | zipfile.Path = path
    elif path.suffix.lower() == ".zip":
        root = _archive(path, path)
    else:
        return {None: [DataFile(path, str(path), encoding)]}

    splits: dict[str | None, list[DataFile]] = {}
    listings: dict[str, dict[str, DataFile]] = {}
    stems = []
    for parts, member in _members(root, path):
        file = DataFile(member, str(path.joinpath(*parts)), encoding, listings)
        if file.suffix not in DATA_SUFFIXES or _NOT_DATA.match(member.name):
            notes["files skipped: not transcripts"] += 1
            continue
        names = [*parts[:-1], file.stem]
        stems.append(next(filter(split_in, names), names[0]))
        splits.setdefault(split_in(stems[-1]), []).append(file)
    if not splits:
        raise InputError(f"{path} holds no data file ({', '.join(DATA_SUFFIXES)}).")
    with located(str(path)):
        check_splits_meant(stems)
    return splits


def _archive(content: Path | io.BytesIO, name: Path) -> zipfile.Path:
    try:
        archive = zipfile.ZipFile(content)
    except zipfile.BadZipFile as error:
        raise InputError(f"Cannot read {name}: {error}") from error
    size = content.stat().st_size if isinstance(content, Path) else len(content.getvalue())
    check_expansion(name, size, sum(member.file_size for member in archive.infolist()))
    return zipfile.Path(archive)


def _members(root: Any, name: Path) -> Iterator[tuple[tuple[str, ...], Any]]:
    """An archive such as `train.zip` counts as a folder, unless it is unpacked beside itself."""
    for parts, member in _walk(root, ()):
        stem, _, suffix = member.name.lower().partition(".")
        is_split = suffix == "zip" and split_name(stem) in ("train", "validation", "test")
        if is_split and not any(
            p.name.lower().split(".")[0] == stem and p.name != member.name
            for p in member.parent.iterdir()
        ):
            inner = name.joinpath(*parts)
            content = io.BytesIO(DataFile(member, str(inner)).read_bytes())
            yield from _walk(_archive(content, inner), parts)
        else:
            yield parts, member


def _walk(folder: Any, parts: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for member in sorted(folder.iterdir(), key=lambda path: path.name):
        if member.name.startswith((".", "~$", "__MACOSX")):  # left by editors and archivers
            continue
        if not member.is_dir():
            yield (*parts, member.name), member
        elif not any((member / name).exists() for name in _IN_A_MODEL_FOLDER):
            yield from _walk(member, (*parts, member.name))
