"""Studies for the quality benchmark: those of the panel's reads.py, and more with faults that it lacks."""

import importlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import Bench

GENES = 1400
Shape = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

SHAPES: dict[str, tuple[tuple[float, float], Shape]] = {
    "intact-and-broken": ((0.15, 0.7), lambda kb, _, harm: np.exp(-harm) + (1 - np.exp(-harm)) * np.exp(-1.2 * kb)),
    "power-law": ((0.2, 0.7), lambda kb, _, harm: (1 + kb) ** -harm),
    "share-of-length": ((0.3, 1.0), lambda kb, length, harm: np.exp(-harm * kb / length)),
    "severe": ((0.15, 0.8), lambda kb, _, harm: np.exp(-harm * kb)),
}
"""The harm in each group, and the coverage from the kb to the 3' end, the transcript's kb, and its gene's harm."""
REAL_CHANGES = ("widespread-shortening", "widespread-early-ends", "widespread-retention")


@cache
def panel(bench: Bench) -> ModuleType:
    sys.path.insert(0, str(bench.given("panel")))
    return importlib.import_module("reads")


@cache
def genes_of(bench: Bench, seed: int) -> Any:
    return panel(bench).read_genes(panel(bench).GTF, GENES, np.random.default_rng(seed))


def study(bench: Bench, name: str, seed: int) -> Path:
    """A folder with samples.tsv, annotation.gtf, truth.tsv and the BAM files."""
    reads = panel(bench)

    def write(folder: Path) -> None:
        genes = genes_of(bench, seed)
        if name in SHAPES:
            with patch.object(reads, "draw_fragments", _shaped(reads, SHAPES[name][1])):
                reads.write_study(folder, genes, reads.Scenario(decay=SHAPES[name][0]), seed)
        elif name in REAL_CHANGES:
            with patch.object(reads, "plant", _planter(reads, genes, name)):
                reads.write_study(folder, genes, reads.Scenario(decay=(0.15, 0.15), unspliced=(0.1, 0.1)), seed)
        else:
            reads.write_study(folder, genes, reads.SCENARIOS[name], seed)

    return bench.generated(f"libraries/s{seed}/{name}", write)


def _shaped(reads: ModuleType, shape: Shape) -> Callable[..., tuple[np.ndarray, ...]]:
    """Draw fragments evenly, and keep each with the chance that the shape gives."""
    evenly = reads.draw_fragments

    def draw(genes: Any, plan: pd.DataFrame, group: str, harm: float, _: float, rng: np.random.Generator) -> tuple:
        with patch.object(reads, "PAIRS_PER_GENE", 1.5 * reads.PAIRS_PER_GENE):
            molecule, start, size = evenly(genes, plan, group, 0, 0, rng)
        table = genes.molecules.join(plan)
        length, reverse, fragility = (table[name].to_numpy()[molecule] for name in ("length", "reverse", "fragility"))
        distance = np.where(reverse, start, length - start - size)
        kept = rng.random(len(start)) < shape(distance / 1000, length / 1000, harm * fragility)
        return molecule[kept], start[kept], size[kept]

    return draw


def _planter(reads: ModuleType, genes: Any, name: str) -> Callable[..., tuple[pd.DataFrame, set[str]]]:
    """In every gene that can, 25 points move to an isoform that is much shorter, ends early or keeps an intron."""
    usual, lines = reads.plant, genes.lines
    retaining = set(lines["transcript"][lines[8].str.contains('transcript_biotype "retained_intron"')])
    downstream = lines[4].where(lines[6] == "+", -lines[3]).groupby(lines["transcript"]).max()

    def plant(isoforms: pd.DataFrame, _: bool, rng: np.random.Generator) -> tuple[pd.DataFrame, set[str]]:
        plan, changed = usual(isoforms, False, rng)[0], set()
        plan["treated"] = plan["control"]
        for gene, members in isoforms.groupby("gene"):
            top, length = plan.loc[members.index, "control"].idxmax(), members["length"]
            suited = {
                "widespread-shortening": length < 0.7 * length[top],
                "widespread-early-ends": downstream[length.index] < downstream[top] - 300,
                "widespread-retention": length.index.isin(retaining),
            }[name]
            allowed = length[suited & (length > 400) & (length.index != top)]
            if len(allowed) and plan.loc[top, "control"] > 0.3:
                plan.loc[[top, allowed.idxmax()], "treated"] += [-0.25, 0.25]
                changed.add(gene)
        return plan, changed

    return plant
