"""Workbooks, as two independent readers see them."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from dtu_engine.export import excel

TEXTS = ["=1+1", "{=A1}", " <b>&amp;</b> ", "β\n€\t🧬", "007", "</sheetData>"]


def written(**sheets):
    excel.write_xlsx(sheets, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def test_cells_keep_their_type_and_place_across_chunks(monkeypatch):
    monkeypatch.setattr(excel, "_CELLS_AT_ONCE", 28)
    columns = {
        "</sheetData>": TEXTS,
        "p": [1e-300, 0.1 + 0.2, np.nan, np.inf, -2.0, 0.0],
        "usage": np.float32([0.1, 0.25, 1, np.nan, 0, 3e-9]),
        "count": pd.array([1, 2, None, 4, 5, 2**40], "Int64"),
        "switch": [True, False] * 3,
        "group": pd.Categorical(["a", None, "", "b", "a", "b"]),
        "mixed": ["x", 2, 2.5, None, True, np.inf],
    }
    expected = columns | {
        "p": [1e-300, 0.1 + 0.2, None, None, -2, 0],
        "usage": [0.1, 0.25, 1, None, 0, 3e-9],
        "count": [1, 2, None, 4, 5, 2**40],
        "group": ["a", None, None, "b", "a", "b"],
        "mixed": ["x", 2, 2.5, None, True, None],
    }
    table = pd.DataFrame(columns)
    workbook = openpyxl.load_workbook(written(none=table[:0], genes=table), read_only=True)
    assert list(workbook["none"].values) == [tuple(columns)]
    assert {name: cells for name, *cells in zip(*workbook["genes"].values, strict=True)} == expected
    assert [cell.data_type for cell in next(workbook["genes"].iter_rows(min_row=2))] == list("snnnbss")


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_text_that_xml_cannot_hold_comes_back_and_long_text_is_cut():
    texts = ["a\x01b\rc", "_x0041_", "&" * 40_000]
    read = pd.read_excel(written(a=pd.DataFrame({"text": texts})), engine="calamine")
    assert read["text"].tolist() == [text[:32_767] for text in texts]
