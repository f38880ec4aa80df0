"""Reads a spreadsheet in a child process, which is stopped if it outgrows the file.

calamine holds a sheet as a full grid, with a copy of every repeated text. A stray cell or a long
repeated one can so cost gigabytes, and nothing in the file's header says that it will.

The child runs this file as a script. It imports nothing of the package, and so starts at once.
"""

import io
import json
import subprocess
import sys
import time
from contextlib import suppress
from threading import Thread
from typing import Any, TypedDict

import psutil
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported


class Sheet(TypedDict):
    name: str
    rows: list[tuple[int, list[Any]]]  # those that hold anything, numbered from 0
    merged: list[tuple[tuple[int, int], tuple[int, int]]]  # corners, as row and column


def read_sheets(data: bytes, max_memory: int) -> list[Sheet]:
    """Raises `ValueError` if the file is damaged, and `MemoryError` if it needs too many bytes."""
    command, pipe = [sys.executable, "-P", __file__], subprocess.PIPE
    with psutil.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as child:
        Thread(target=_stop_above, args=(child, max_memory), daemon=True).start()
        output, errors = child.communicate(data)
    if child.returncode == 1 and b"MemoryError" not in errors:
        raise ValueError(errors.decode(errors="replace").strip().splitlines()[-1])
    if child.returncode:
        raise MemoryError
    return list(map(json.loads, output.splitlines()))


def _stop_above(child: psutil.Process, max_memory: int) -> None:
    with suppress(psutil.Error):  # it has ended
        # On Windows, a virtual environment's interpreter starts the real one as its child.
        while sum(p.memory_info().rss for p in (child, *child.children())) < max_memory:
            time.sleep(0.01)
        for process in (*child.children(), child):
            process.kill()


def _print_sheets() -> None:
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    for name in book.sheet_names:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:  # in ODS
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
        rows = enumerate(sheet.to_python(skip_empty_area=False))
        filled = [(number, row) for number, row in rows if row.count("") < len(row)]
        print(json.dumps(Sheet(name=name, rows=filled, merged=merged), default=str))


if __name__ == "__main__":
    try:
        _print_sheets()
    except CalamineError as error:
        sys.exit(str(error))
