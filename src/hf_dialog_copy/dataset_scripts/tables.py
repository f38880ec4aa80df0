"""Delimited text, spreadsheets, JSON and Parquet as records."""

import csv
import io
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, islice
from typing import Any, NamedTuple

from ..text.cleaning import cell_text
from ..utils.errors import InputError, located
from .columns import Columns, columns_of
from .files import (
    JSON_SUFFIXES,
    MAX_EXPANSION,
    MAX_FILE_BYTES,
    SHEET_SUFFIXES,
    DataFile,
    check_expansion,
    lines_in,
)
from .json_values import json_values
from .options import Notes, ReadOptions
from .spreadsheets import Sheet, read_sheets

_ROWS_ABOVE_HEADER, _PARQUET_ROWS = 50, 64
_SHEET_MEMORY = 2**28  # bytes that a spreadsheet of any size may take
_SPACES_AFTER_LAST_CELL = re.compile(r'(?<=[^"]") +(?=[\r\n]|$)')  # after its closing quote

Rows = list[tuple[int, list[str]]]  # each with its line number
Header = Callable[[tuple[str, ...]], Columns]  # reads a row as the names of columns


class Table(NamedTuple):
    name: str
    records: Iterable[tuple[str, Any]]  # each with where it is, for messages


def tables_in(file: DataFile, header: Header, notes: Notes) -> list[Table]:
    if file.suffix in SHEET_SUFFIXES:
        return _sheets(file, header, notes)
    if file.suffix == ".parquet":
        return [numbered_table(file.name, _parquet_records(file.read_bytes()))]
    if is_json(file):
        return [Table(file.name, json_records(file))]
    with located(file.name):
        return [Table(file.name, _under_header(_delimited(file.text, header), header, "line"))]


def is_json(file: DataFile) -> bool:
    return file.suffix in JSON_SUFFIXES or (
        file.is_text and file.first_line.startswith(("{", "[{"))
    )


def numbered_table(name: str, records: Iterable[Any]) -> Table:
    return Table(name, ((f"record {number}", record) for number, record in enumerate(records, 1)))


def cell(record: Mapping[str, Any], column: str | None) -> str:
    return cell_text(record.get(column)).strip() if column else ""


def json_records(file: DataFile, unwrap: bool = True) -> Iterator[tuple[str, Any]]:
    """The records of JSON Lines, or of one JSON list, which may be wrapped in an object."""
    numbers = count(1)
    for line, value in json_values(file.pieces()):
        if line:
            yield f"line {line}", value
            continue
        if isinstance(value, dict) and unwrap:
            lists = [
                v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)
            ]
            value = lists[0] if len(lists) == 1 and not _is_message(lists[0][0]) else value
        for record in value if isinstance(value, list) else [value]:
            yield f"record {next(numbers)}", record


def _is_message(record: dict[str, Any]) -> bool:
    """A message of one chat: it holds no further list of records, and names no conversation."""
    columns = columns_of(tuple(record), ReadOptions())
    nested = columns["messages"] and isinstance(record[columns["messages"]], list)
    return not (nested or columns.has_pairs or columns["id"] not in (None, "id"))


def _sheets(file: DataFile, header: Header, notes: Notes) -> list[Table]:
    data = file.read_bytes()
    max_memory = _SHEET_MEMORY + MAX_EXPANSION * len(data)
    try:
        cells = {sheet["name"]: _sheet_rows(sheet) for sheet in read_sheets(data, max_memory)}
    except ValueError as error:
        raise InputError(f"Cannot read {file.name} as a spreadsheet: {error}") from error
    except MemoryError:
        raise InputError(
            f"{file.name} needs over {max_memory >> 20:,} MiB of memory, which is over the limit "
            "for its size. Look for a stray cell far from the table, or save the sheet as CSV."
        ) from None
    sheets = {f"{file.name}, sheet {name!r}": rows for name, rows in cells.items() if rows}
    with located(file.name):
        readable = [
            name for name, rows in sheets.items() if _header_index(rows, header) is not None
        ]
    if readable and len(readable) < len(sheets):
        notes["sheets skipped: no speaker and text columns"] += len(sheets) - len(readable)
    return [Table(name, _under_header(sheets[name], header, "row")) for name in readable or sheets]


def _sheet_rows(sheet: Sheet) -> Rows:
    numbers = [number for number, _ in sheet["rows"]]
    rows = [list(map(cell_text, row)) for _, row in sheet["rows"]]
    for (top, column), (bottom, _) in sheet["merged"]:  # an id or a speaker over several messages
        first = bisect_left(numbers, top)
        if numbers[first : first + 1] == [top]:
            for row in rows[first + 1 : bisect_right(numbers, bottom)]:
                row[column : column + 1] = rows[first][column : column + 1]
    return _filled((number + 1, row) for number, row in zip(numbers, rows, strict=True))


def _parquet_records(data: bytes) -> Iterator[Any]:
    """A few rows at a time, since a text that is stored once can stand in any number of them."""
    import pyarrow.parquet  # slow to import

    try:
        file, size = pyarrow.parquet.ParquetFile(io.BytesIO(data)), 0
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_expansion("it", len(data), sum(g.total_byte_size + g.num_rows for g in groups))
        for batch in file.iter_batches(_PARQUET_ROWS):
            check_expansion("it", len(data), size := size + batch.nbytes)
            yield from batch.to_pylist()
    except pyarrow.ArrowException as error:
        raise InputError(f"Cannot read it as Parquet: {error}") from error


def _delimited(text: str, header: Header) -> Rows:
    """Split on the delimiter that shows a header or, failing that, the most columns."""
    csv.field_size_limit(MAX_FILE_BYTES)

    def fit(delimiter: str) -> tuple[bool, int]:
        reader = csv.reader(
            io.StringIO(text[:100_000], newline=""), delimiter=delimiter, skipinitialspace=True
        )
        head = _filled(enumerate(islice(reader, _ROWS_ABOVE_HEADER)))
        return _header_index(head, header) is not None, sum(len(row) for _, row in head)

    delimiter = max(",;\t|", key=fit)
    try:
        return _filled(_parse(text, delimiter, csv.QUOTE_MINIMAL))
    except InputError:
        if delimiter != "\t":
            raise
        # Many programs write TSV with no quoting.
        return _filled(_parse(text, delimiter, csv.QUOTE_NONE))


def _parse(text: str, delimiter: str, quoting: Any) -> Iterator[tuple[int, list[str]]]:
    lines = lines_in(_SPACES_AFTER_LAST_CELL.sub("", text))
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line}: a quotation mark is out of place or never closed ({error}). "
            "A cell that holds one must be quoted, with its own marks doubled."
        ) from error


def _filled(rows: Iterable[tuple[int, list[str]]]) -> Rows:
    return [(number, row) for number, row in rows if any(map(str.strip, row))]


def _names(row: list[str]) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in row)


def _header_index(rows: Rows, header: Header) -> int | None:
    head = enumerate(rows[:_ROWS_ABOVE_HEADER])
    return next((i for i, (_, row) in head if header(_names(row)).is_header), None)


def _under_header(rows: Rows, header: Header, unit: str) -> Iterator[tuple[str, Any]]:
    if not rows:
        return
    index = _header_index(rows, header)
    if index is None:
        widest = max((row for _, row in rows[:_ROWS_ABOVE_HEADER]), key=lambda r: sum(map(bool, r)))
        raise header(_names(widest)).unclear()
    names = _names(rows[index][1])
    empty = dict.fromkeys(names, "")
    for number, row in rows[index + 1 :]:
        if any(map(str.strip, row[len(names) :])):
            raise InputError(
                f"{unit} {number} has {len(row)} cells under a header of {len(names)}. "
                "A cell that holds the delimiter must be quoted."
            )
        if _names(row) != names:  # a header repeats where exports were pasted together
            yield f"{unit} {number}", empty | dict(zip(names, row, strict=False))
