"""What simulating a million read pairs costs, against counting them."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Bench, Figure, timed
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.counting.alignments import read_alignments
from dtu_engine.inputs import ReadOptions
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate


def measure(bench: Bench) -> Iterator[Figure]:
    for words, sequences in (("as alignments", False), ("with bases and qualities", True)):
        simulation = simulate(Scenario(genes=2000, depth=1_000_000, output="bam", sequences=sequences))
        write = partial(simulation.write_reads, bench.scratch / "simulation", only=["control_1"])
        writing = timed(write).cpu
        counting = timed(partial(read_alignments, write(), simulation.annotation, ReadOptions(), SERIAL)).cpu
        detail = f"{writing:.2f} s against {counting:.2f} s"
        yield Figure(
            f"Simulating 1M pairs {words}", writing / counting, "times the CPU of counting", "5 at most", detail
        )
