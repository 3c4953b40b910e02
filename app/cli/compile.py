"""`dtu compile`: get the numerical kernels ready, so that no analysis has to wait for them.

Numba compiles a kernel for the types that it is first called with. Running a tiny study gives it the very types of a
real one, which a list of signatures could only repeat.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import SERIAL, available_cores
from dtu_engine.inputs import Inputs
from dtu_engine.settings import Settings
from dtu_engine.simulation.scenario import Scenario

TABLE_METHODS = [
    name
    for name, method in METHODS.items()
    if {"transcript", "event"} & set(method.kinds) and not (method.needs_bootstraps or method.bins)
]
"""Those that a table of isoform counts allows."""
_STUDY = Scenario(genes=60, depth=30_000, min_count=10)
_FAULTY_READS = Scenario(
    output="bam", genes=150, replicates=2, depth=60_000, min_count=10, extra_decay=1, unspliced=0.1, repeats=0.1
)
"""With the faults that have kernels of their own."""


@click.command()
def command() -> None:
    """Compile the numerical code now, and not during the first analysis."""
    click.echo("Compiling the numerical code. The first time, this takes up to a minute.")
    with ProcessPoolExecutor(min(available_cores(), 2)) as pool:
        for task in [pool.submit(count_reads), pool.submit(run_methods)]:
            task.result()


def count_reads() -> None:
    """Simulate alignments, read them with their annotation, and count every kind of bin."""
    from dtu_engine.analysis.prefilter import build_counts
    from dtu_engine.readers.study import read_study
    from dtu_engine.simulation.study import simulate

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulate(_FAULTY_READS).write(folder)
        dataset = read_study(Inputs(samples=folder / "samples.tsv", annotation=folder / "annotation.gtf"), SERIAL)
        for bins in BINS:
            build_counts(dataset, list(dataset.samples.index), Settings(bins=bins), SERIAL)


def run_methods() -> None:
    from dtu_engine.analysis.pipeline import analyse
    from dtu_engine.simulation.study import simulate

    dataset = simulate(_STUDY).count_dataset()
    for name in TABLE_METHODS:
        analyse(dataset, Settings(method=name), SERIAL)
