import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dtu_engine.errors import InputError
from dtu_engine.results import store
from dtu_engine.results.file import check_file, open_result, read_result
from tests.explorer.studies import result_of


@pytest.mark.parametrize("study", ["isoforms", "events", "bare", "three groups", "expression"])
def test_a_result_comes_back_unchanged(stored, study):
    original, again = result_of(study), read_result(stored(study).path)
    for name in ("genes", "features"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(original, name))
    pd.testing.assert_frame_equal(again.design.samples, original.design.samples)
    np.testing.assert_array_equal(again.counts.values, original.counts.values)
    np.testing.assert_equal(dict(again.counts.layers), dict(original.counts.layers))
    np.testing.assert_array_equal(again.design.contrasts[-1].matrix, original.design.contrasts[-1].matrix)
    assert (again.record, again.dropped_isoforms) == (original.record, original.dropped_isoforms)
    assert (again.annotation is None) == (original.annotation is None)


def test_a_newer_file_is_refused_untouched(tmp_path):
    store.write_result(result_of("exons"), path := tmp_path / "what? #1.sqlite")
    check_file(path)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {store.FORMAT_VERSION + 1}")
    before = path.read_bytes()
    for read in (open_result, check_file):
        with pytest.raises(InputError, match="newer DTU Explorer"):
            read(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "spoil", [lambda data: b"", lambda data: b"gene\tcount\n" * 99, lambda data: data[: len(data) // 2]]
)
def test_a_damaged_file_is_refused(tmp_path, stored, spoil):
    (path := tmp_path / "result.sqlite").write_bytes(spoil(stored("exons").path.read_bytes()))
    with pytest.raises(InputError, match=r"result\.sqlite"):
        check_file(path)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    store.write_result(result_of("exons"), path := tmp_path / "result.sqlite")
    before = path.read_bytes()
    with pytest.raises(KeyError):
        store.write_result(
            replace(result_of("exons"), features=result_of("exons").features.drop(columns="p_value")), path
        )
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
