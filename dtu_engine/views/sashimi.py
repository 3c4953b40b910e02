"""Read coverage and junction counts over a gene, averaged within each condition."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.views.gene import Gene


@dataclass(frozen=True, eq=False)
class Sashimi:
    """Means over each group's samples, after division by the size factors. Coordinates are zero-based."""

    chrom: str
    groups: list[str]
    edges: np.ndarray
    coverage: np.ndarray
    """Groups by stretches: the depth from `edges[i]` up to `edges[i + 1]`."""
    introns: np.ndarray
    """The start and end of each junction's intron."""
    junction_reads: np.ndarray
    """Groups by junctions."""
    novel: np.ndarray
    """For each junction, whether the annotation lacks it."""

    def coverage_table(self) -> pd.DataFrame:
        return self._table(self.edges[:-1], self.edges[1:], "depth", self.coverage)

    def junction_table(self) -> pd.DataFrame:
        return self._table(self.introns[:, 0], self.introns[:, 1], "reads", self.junction_reads, novel=self.novel)

    def _table(
        self, starts: np.ndarray, ends: np.ndarray, name: str, values: np.ndarray, **more: np.ndarray
    ) -> pd.DataFrame:
        groups, rows = np.nonzero(values)
        places = {"chrom": self.chrom, "start": starts[rows], "end": ends[rows]}
        places |= {column: own[rows] for column, own in more.items()}
        return pd.DataFrame(places | {"condition": np.array(self.groups)[groups], name: values[groups, rows]})


def gene_sashimi(folder: Path, gene: Gene) -> Sashimi | None:
    """`folder` holds saved alignments. None for a gene without coordinates."""
    from dtu_engine.counting.tracks import read_tracks

    if gene.chrom is None or gene.extent is None:
        return None
    (start, end), design = gene.extent, gene.design
    tracks = read_tracks(folder, gene.chrom, start, end)
    weights = np.zeros((len(design.groups), len(tracks.samples)), np.float32)
    shares = 1 / gene.size_factors / np.bincount(design.group_index)[design.group_index]
    column = {name: at for at, name in enumerate(tracks.samples)}
    for name, group, share in zip(design.samples.index, design.group_index, shares, strict=True):
        weights[group, [column[lane] for lane in gene.merged.get(name, [name])]] = share
    introns = tracks.junctions[["start", "end"]].to_numpy(np.int64)
    inside = (introns[:, 0] >= start) & (introns[:, 1] <= end)
    reads = weights @ tracks.junction_counts[inside].T
    novel = tracks.junctions["novel"].to_numpy(bool)[inside]
    return Sashimi(gene.chrom, design.groups, tracks.edges, weights @ tracks.coverage, introns[inside], reads, novel)
