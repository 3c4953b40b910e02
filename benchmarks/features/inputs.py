"""One simulated study at a size, and at ten times that size along each axis. Its files are written on first use."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench
from benchmarks.study.data import simulate_study, write_salmon
from benchmarks.switches import write_genome
from dtu_engine.annotation.write import write_gtf
from dtu_engine.compute.runtime import Runtime
from dtu_engine.io.tsv import write_tsv
from dtu_engine.simulation.domains import write_domain_track
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import Simulation, simulate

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
        """The folder of one of the `_WRITERS`."""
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


def _clinical(size: Size, folder: Path) -> None:
    """Patients and controls, each sampled three times, and each library on two lanes."""
    sizes = {"genes": size.genes, "depth": size.genes * size.depth * TABLE_DEPTH, "replicates": size.samples // 6}
    simulate(Scenario(**sizes, samples_per_donor=3, lanes=2, seed=SEED)).write(folder)


def _rmats(size: Size, folder: Path) -> None:
    """Three skipped exons in each gene, as rMATS writes them. One in twenty changes."""
    rng, events = np.random.default_rng(SEED), np.arange(3 * size.genes)
    genes = [f"G{event // 3}" for event in events]
    columns: dict[str, object] = {"ID": events, "GeneID": genes, "geneSymbol": genes, "chr": "chr1", "strand": "+"}
    ends = ("upstreamES", "upstreamEE", "exonStart_0base", "exonEnd", "downstreamES", "downstreamEE")
    columns |= {name: 1000 * events + 100 * (at + 1) for at, name in enumerate(ends)}
    psi = rng.uniform(0.1, 0.7, len(events))
    for group, own in enumerate((psi + 0.2 * (events % 20 == 0), psi), 1):
        reads = rng.poisson(size.depth * rng.lognormal(4, 1, (len(events), 1)), (len(events), size.samples // 2))
        included = rng.binomial(reads, rng.beta(100 * own[:, None], 100 * (1 - own[:, None]), reads.shape))
        for name, counts in (("IJC", included), ("SJC", reads - included)):
            columns[f"{name}_SAMPLE_{group}"] = [",".join(map(str, row)) for row in counts.tolist()]
    columns |= {"IncFormLen": 198, "SkipFormLen": 99, "PValue": 1, "FDR": 1, "IncLevelDifference": 0}
    write_tsv(pd.DataFrame(columns), folder / "SE.MATS.JC.txt")


def _proteins(size: Size, folder: Path) -> None:
    """A genome and domains for the gene models of the tables."""
    annotation = size.simulate(TABLE_DEPTH).full_annotation
    assert annotation is not None
    write_genome(annotation, folder)
    write_domain_track(annotation, folder / "domains.bed")


def _alignments(size: Size, folder: Path, **faults: float) -> None:
    study = size.simulate(ALIGNED_DEPTH)
    study = replace(study, scenario=study.scenario.model_copy(update=faults))
    study.write_reads(folder, Runtime())
    _describe(study, folder)


def _sets(size: Size, folder: Path) -> None:
    """A random set of 10 to 300 genes for every two genes, about as many as GO has."""
    genes, rng = size.simulate(TABLE_DEPTH).truth["gene_id"].to_numpy(), np.random.default_rng(SEED)
    lengths = np.geomspace(10, 300, len(genes) // 2).astype(int)
    lines = ["\t".join([f"set{at}", "random", *rng.choice(genes, length)]) for at, length in enumerate(lengths)]
    (folder / "sets.gmt").write_text("\n".join(lines) + "\n")


_WRITERS = {
    "salmon": _salmon,
    "matrix": _matrix,
    "clinical": _clinical,
    "rmats-table": _rmats,
    "proteins": _proteins,
    "alignments": _alignments,
    "degraded": partial(_alignments, extra_decay=0.5, unspliced=0.1, repeats=0.05),
    "sets": _sets,
}
