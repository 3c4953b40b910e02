"""One simulated study at a size, and at ten times that size along each axis. Its files are written on first use."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench
from benchmarks.study.data import simulate_study, write_salmon
from dtu_engine.annotation.write import write_gtf
from dtu_engine.compute.runtime import Runtime
from dtu_engine.simulation.study import Simulation

SEED = int(os.environ.get("DTU_BENCH_SEED", 1))
BOOTSTRAPS = 30
TABLE_DEPTH, ALIGNED_DEPTH = 2000, 40
"""Fragments per gene and sample. Tables are as deep as real ones; alignments that deep would take hours."""


@dataclass(frozen=True)
class Size:
    samples: int
    """A multiple of three: each donor gives a sample to a control and to two drugs."""
    genes: int
    depth: int = 1
    """Times the usual."""

    def __str__(self) -> str:
        return f"{self.samples} samples of {self.genes:,} genes"

    @property
    def donors(self) -> int:
        return self.samples // 3

    @property
    def fragments(self) -> int:
        """In one sample's alignments."""
        return self.genes * self.depth * ALIGNED_DEPTH

    def simulate(self, fragments_per_gene: int) -> Simulation:
        return simulate_study(self.genes, self.depth * fragments_per_gene, self.donors, SEED)

    def files(self, bench: Bench, kind: str) -> Path:
        """A folder of salmon's output, a `matrix` with its truth, `alignments` or gene `sets`."""
        name = f"features/{self.samples}-{self.genes}-{self.depth}-{SEED}/{kind}"
        return bench.generated(name, lambda folder: _WRITERS[kind](self, folder))


SMALL = Size(24, int(os.environ.get("DTU_BENCH_GENES", 1000)))
TEN_TIMES = {
    "samples": replace(SMALL, samples=10 * SMALL.samples),
    "features": replace(SMALL, genes=10 * SMALL.genes),
    "reads": replace(SMALL, depth=10),
}
LARGEST = Size(240, 20_000)
"""Ten times the samples of a usual human study."""


def _describe(study: Simulation, folder: Path) -> None:
    assert study.full_annotation is not None
    write_gtf(study.full_annotation, folder / "annotation.gtf")
    study.samples.to_csv(folder / "samples.csv")


def _salmon(size: Size, folder: Path) -> None:
    study = size.simulate(TABLE_DEPTH)
    write_salmon(study, folder, BOOTSTRAPS)
    _describe(study, folder)


def _matrix(size: Size, folder: Path) -> None:
    size.simulate(TABLE_DEPTH).write(folder)


def _alignments(size: Size, folder: Path) -> None:
    study = size.simulate(ALIGNED_DEPTH)
    study.write_reads(folder, Runtime())
    _describe(study, folder)


def _sets(size: Size, folder: Path) -> None:
    """A random set of 10 to 300 genes for every two genes, about as many as GO has."""
    genes, rng = size.simulate(TABLE_DEPTH).truth["gene_id"].to_numpy(), np.random.default_rng(SEED)
    lengths = np.geomspace(10, 300, len(genes) // 2).astype(int)
    lines = ["\t".join([f"set{at}", "random", *rng.choice(genes, length)]) for at, length in enumerate(lengths)]
    (folder / "sets.gmt").write_text("\n".join(lines) + "\n")


_WRITERS = {"salmon": _salmon, "matrix": _matrix, "alignments": _alignments, "sets": _sets}
