import subprocess
import sys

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
