"""Small files that would take gigabytes are refused with the cause."""

import gzip
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from hf_dialog_copy import InputError
from hf_dialog_copy.dataset_scripts import read_corpus

ROWS = [["id", "role", "text"], [1, "user", "hi"], [1, "agent", "hello"]]
CSV = "".join(",".join(map(str, row)) + "\n" for row in ROWS).encode()


def workbook(path, rows, more=lambda book, sheet: None):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        more(book, sheet)


def stray_cell(path):
    workbook(path, ROWS, lambda _, sheet: sheet.write("Z1048576", "x"))


def repeated_cell(path):
    workbook(path, ROWS + [[1, "user", "word " * 6000]] * 30_000)


def blank_lines(path):
    path.write_bytes(gzip.compress(CSV + b"\n" * 30_000_000))


def many_members(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(30):
            archive.writestr(f"{number}.csv", CSV + b"\n" * 1_000_000)


def repeated_value(path):
    text = pyarrow.DictionaryArray.from_arrays([0] * 20_000, ["word " * 20_000])
    table = pyarrow.table({"role": ["user", "agent"] * 10_000, "text": text})
    pyarrow.parquet.write_table(table, path, store_schema=False)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.xlsx", stray_cell),
        ("a.xlsx", repeated_cell),
        ("a.csv.gz", blank_lines),
        ("a.zip", many_members),
        ("a.parquet", repeated_value),
    ],
)
def test_a_file_that_swells_is_refused(tmp_path, name, make):
    make(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*over the limit"):
        read_corpus(tmp_path / name)


def test_formatting_far_from_the_table_does_no_harm(tmp_path):
    def format_last_cell(book, sheet):
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))

    workbook(tmp_path / "a.xlsx", ROWS, format_last_cell)
    assert len(read_corpus(tmp_path / "a.xlsx").dialogues[0].turns) == 2


def test_an_ods_sheet_that_repeats_an_empty_row_to_its_end_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in ROWS]
    rows.append(
        '<table:table-row table:number-rows-repeated="1048570">'
        '<table:table-cell table:number-columns-repeated="16384"/></table:table-row>'
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr("content.xml", f'<table:table table:name="S">{"".join(rows)}</table:table>')
    assert len(read_corpus(tmp_path / "a.ods").dialogues[0].turns) == 2


@pytest.mark.parametrize("depth", [900, 100_000])
@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_deep_nesting_is_refused(tmp_path, name, depth):
    chat = '[{"role": "user", "content": ' + "[" * depth + "]" * depth + "}]"
    quoted = chat.replace('"', '""')
    (tmp_path / name).write_text(f"[{chat}]" if "json" in name else f'id,messages\n1,"{quoted}"')
    with pytest.raises(InputError, match="nested too deeply"):
        read_corpus(tmp_path / name)
