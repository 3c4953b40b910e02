import subprocess
import sys

_ANALYSES = """
import sys
from pathlib import Path

from numba.core import event

from dtu_engine import Inputs, Settings, analyse, read_study
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate

folder = Path(sys.argv[1])
with event.install_recorder("numba:compile") as compiled:
    faults = {"decay": 0.5, "extra_unspliced": 0.2, "repeats": 0.2}
    simulate(Scenario(output="bam", genes=150, donors=True, replicates=5, depth=40_000, **faults)).write(folder)
    dataset = read_study(Inputs(folder=folder))
    for choice in ({}, {"bins": "transcript"}, {"bins": "event"}, {"method": "dexseq"}):
        analyse(dataset, Settings(design="~ donor + condition", **choice))
print(sorted({found.data["dispatcher"].__name__ for _, found in compiled.buffer}))
"""


def test_after_dtu_compile_another_study_compiles_nothing(tmp_path):
    subprocess.run([sys.executable, "-c", "from app.cli import main; main()", "compile"], check=True)
    done = subprocess.run([sys.executable, "-c", _ANALYSES, tmp_path], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr
