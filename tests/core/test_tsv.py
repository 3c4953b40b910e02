import csv
import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtu_engine.io.tsv import write_tsv

CELLS = st.lists(st.none() | st.text('=@+-1.a\t\r\n"é', max_size=3), min_size=1, max_size=8)


def written(table):
    write_tsv(table, file := io.BytesIO())
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline=""), delimiter="\t"))


def shown(cell):
    runs = cell[:1] in ("=", "@", "\t", "\r") or (cell[:1] in ("+", "-") and re.search("[^0-9.]", cell[1:]))
    return f"'{cell}" if runs else cell


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@given(cells=CELLS, skipped=st.integers(0, 2))
def test_text_comes_back_and_never_as_a_formula(dtype, cells, skipped):
    table = pd.DataFrame({"=name": pd.Series(cells, dtype=dtype), "n": 1})[skipped:]
    assert written(table) == [["'=name", "n"], *([shown(cell or ""), "1"] for cell in cells[skipped:])]


def test_only_coordinates_become_one_based():
    assert written(pd.DataFrame({"chrom": ["1"], "start": 0, "end": 5}))[1] == ["1", "1", "5"]
    assert written(pd.DataFrame({"gene": ["A"], "start": 0, "end": 5}))[1] == ["A", "0", "5"]
