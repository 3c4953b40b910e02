import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
import numpy as np
from dtu_engine.compute.accelerate import kernel
from helper import factor

@kernel
def scaled(value):
    return np.full(1, factor() * value)

print(scaled(5).tolist(), len(scaled.stats.cache_hits), "numba.np.linalg" in sys.modules)
"""
HELPER = """
from dtu_engine.compute.accelerate import kernel

FACTOR = {}

@kernel
def factor():
    return FACTOR
"""


def test_a_stored_kernel_runs_without_the_compiler_until_a_helper_changes(tmp_path):
    def printed():
        return subprocess.check_output([sys.executable, "-B", tmp_path / "program.py"], text=True).strip()

    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helper.py").write_text(HELPER.format(2))
    assert [printed(), printed()] == ["[10] 0 True", "[10] 1 False"]
    (tmp_path / "helper.py").write_text(HELPER.format(30))
    assert printed() == "[150] 0 True"


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ("import numba; numba.version_info = numba.version_info._replace(short=(9, 0))", True),
        ("import numba.core.caching as c; del c.Cache._index_key", False),
    ],
    ids=["a newer numba", "other internals"],
)
def test_kernels_run_without_the_internals_of_numba(tmp_path, change, kept):
    (tmp_path / "program.py").write_text(change + PROGRAM)
    (tmp_path / "helper.py").write_text(HELPER.format(2))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    assert subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment).startswith(b"[10]")
    assert bool(list(tmp_path.rglob("*.nbi"))) == kept


def test_kernels_run_where_neither_the_install_nor_the_home_can_be_written(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helper.py").write_text(HELPER.format(2))
    (tmp_path / "__pycache__").write_text("A file in the folder's place stops even root.")
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    environment = os.environ | nowhere | {"TMPDIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment).startswith(b"[10]")
    (folder,) = tmp_path.glob("dtu-explorer-kernels-*")
    assert list(folder.rglob("*.nbi")) and folder.stat().st_mode & 0o077 == 0
