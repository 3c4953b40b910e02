import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from dtu_engine.errors import InputError
from dtu_engine.io.files import read_bytes
from dtu_engine.io.table import ROW_NAMES, read_table
from dtu_engine.io.tsv import write_tsv
from tests.readers.studies import write

CLEAN = "id\tgene\ta\tb\n001\tNA\t1.5\t1200\nt 2\tg\t0\t7.25\n"


def workbook(*sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


CELLS = [["id", "gene", "a", "b"], ["001", "NA", 1.5, 1200], ["t 2", "g", 0, 7.25]]
SAVED = {
    "clean": CLEAN,
    "csv": CLEAN.replace("\t", ","),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(".", ","),
    "German thousands": CLEAN.replace("\t", ";").replace(".", ",").replace("1200", "1.200"),
    "English thousands": CLEAN.replace("1200", "1,200"),
    "spaced thousands": CLEAN.replace("1200", "1\u202f200"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "title": "My counts, as of Monday\n\n" + CLEAN,
    "padded title": "My counts,,,\n,,,\n" + CLEAN.replace("\t", ",") + ",,,\n",
    "separator hint": "sep=;\n" + CLEAN.replace("\t", ";"),
    "comments": "# made by a tool\n#\tversion 2\n" + CLEAN + "# the end\n",
    "header as a comment": "#" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n\t\t\t\n"),
    "empty columns": "".join(f"\t{line}\t\t\n" for line in CLEAN.splitlines()),
    "trailing tabs on rows only": CLEAN.replace("0\n", "0\t\n").replace("5\n", "5\t\n"),
    "spaces around cells": CLEAN.replace("\t", " , "),
    "repeated header": CLEAN.replace("t 2", "id\tgene\ta\tb\nt 2"),
    "code fence": f"```tsv\n{CLEAN}```\n",
    "row of totals": CLEAN + "Total\t\t1.5\t1207.25\n",
    "write.table": '"id" "gene" "a" "b"\n"001" "NA" 1.5 1200\n"t 2" "g" 0 7.25\n',
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN[:25].encode()) + gzip.compress(CLEAN[25:].encode()),
    "xlsx": workbook(CELLS),
    "xlsx with a title and notes": workbook([["Notes"], ["none"]], [["My counts"], [], *CELLS]),
    # CELLS below a title, as xlwt and odfpy write them.
    **{ending: (Path(__file__).parent / f"data/table.{ending}").read_bytes() for ending in ("xls", "ods")},
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, form):
    table = read_table(write(tmp_path / "table", SAVED[form]), expect=["gene"])
    assert table.columns == ["id", "gene", "a", "b"]
    assert table.frame()[["id", "gene"]].to_numpy().tolist() == [["001", "NA"], ["t 2", "g"]]
    assert table.matrix(["a", "b"]).tolist() == [[1.5, 1200], [0, 7.25]]


def test_a_sample_or_group_named_total_is_no_row_of_totals(tmp_path):
    for last in ("total\tcell", "7\ttotal"):
        assert len(read_table(write(tmp_path / "table", f"sample\tcondition\nnuclear\tpart\n{last}\n"))) == 2


@pytest.mark.parametrize("header", ["a\tb", "\ta\tb", '""\t"a"\t"b"'])
def test_r_row_names_get_a_column_name(tmp_path, header):
    table = read_table(write(tmp_path / "table", f"{header}\nx\t1\t2\ny\t3\t4\n"))
    assert table.columns == [ROW_NAMES, "a", "b"]
    assert table.numbers("b").tolist() == [2, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id\ta\nx\t1\n\ny\tlots\n", "line 4, column 'a': 'lots' is not a number"),
        ("id\ta\nx\t1\ny\tNA\n", "line 3, column 'a': 'NA' is a missing value"),
        ("id\ta\nx\t1\ny\n", "line 3, column 'a': the empty cell"),
        ("id\ta\nx\t1,234\ny\t5\n", "line 2.*decimal mark or a thousands separator"),
        ("id\ta\nx\t1.234\ny\t2.500\nz\t7.001\nw\t5\n", "line 2.*decimal mark or a thousands separator"),
        ("id;a\nx;1.234\ny;5\n", "line 2.*decimal mark or a thousands separator"),
        ("id\ta\nx\t1.5\ny\t2,5\n", "line 3.*not written like the others"),
        ("id\ta\nx\t1\nw\t1\ny\t2\t3\n", "line 4: 3 cells"),
        ("id\ta\ta\nx\t1\t2\n", "'a' more than once"),
        ('id\ta\nx\t1\n"y\t2\nz\t3\n', "quote"),
        (b"\x89PNG\0\0\xff", "is no text table"),
        (gzip.compress(b"x" * 2**24, 1), "a line longer than the limit"),
        (gzip.compress(CLEAN.encode())[:-12], "incomplete gzip"),
        (workbook(CELLS)[:-200], "damaged"),
    ],
    ids=range(15),
)
def test_what_cannot_be_read_is_refused_with_place_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / "table", content)).numbers("a")


def test_sizes_past_the_limits_are_refused(tmp_path):
    with pytest.raises(InputError, match="limit"):
        read_bytes(write(tmp_path / "large.gz", bytes(2_000_000)), limit=10**6)
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "near")
        sheet.write(1_000_000, 16_000, "far")
    with pytest.raises(InputError, match="limit"):
        read_table(tmp_path / "far.xlsx")


@given(st.lists(st.text('ab1=+-@,;" é', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_our_own_tables_read_back_the_same(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "own.tsv"
    written = pd.DataFrame({"feature_id": names, "=strand": "-", "value": np.arange(len(names)) - 1.5})
    write_tsv(written, path)
    table = read_table(path)
    assert table.columns == list(written.columns)
    assert table.text("feature_id").tolist() == names
    assert table.numbers("value").tolist() == written["value"].tolist()


def test_a_small_workbook_of_repeated_cells_is_refused(tmp_path):
    cell = '<table:table-cell table:number-columns-repeated="90" office:value-type="string"><text:p>abc</text:p>'
    row = f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-cell></table:table-row>'
    with zipfile.ZipFile(tmp_path / "repeats.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{row}</table:table>')
    with pytest.raises(InputError, match="passes the limit for workbooks"):
        read_table(tmp_path / "repeats.ods")
