"""Alternative splicing modules (Hu et al. 2013): where a gene's splice graph forks, and the paths through each fork.

A module is a stretch that junctions span without a break. A path is a series of its junctions with exons between them.
Only junction reads are used, so no annotation is needed and retained introns are not seen. `values / total` of the
counts is a path's share of its module, and `total` the module's reads.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.bins import junction
from dtu_engine.counts import Counts
from dtu_engine.errors import InputError
from dtu_engine.events.graph import LONGEST_NOVEL_EXON
from dtu_engine.events.quantify import MIN_NOVEL_READS
from dtu_engine.settings import Settings

MIN_SHARE = 0.02
"""A junction needs this share of the reads of its module's strongest, in all samples together."""
MOST_PATHS = 12
"""A module with more loses its weakest junctions."""
_ROUNDS = 50

Path = tuple[int, ...]


def count(alignments: Alignments, annotation: Annotation, settings: Settings, runtime: Runtime) -> Counts:
    return from_junctions(junction.count(alignments, annotation, settings, runtime), annotation)


def from_junctions(junctions: Counts, annotation: Annotation | None) -> Counts:
    """An annotation only adds its long exons as ways from one junction to the next."""
    if not {"chrom", "start", "end"} <= set(junctions.features):
        raise InputError("Modules need the junctions' coordinates. Add the columns chrom, start and end to the table.")
    supported = junctions.feature_sums >= max(MIN_NOVEL_READS, len(junctions.samples) / 2)
    table = junctions.features.assign(gene=junctions.gene_index, reads=junctions.feature_sums, row=lambda t: t.index)
    table = table[supported].dropna(subset=["chrom", "start", "end"]).astype({"start": np.int64, "end": np.int64})
    place = ["gene", "chrom", "start", "end"]
    table = table.drop_duplicates(place).sort_values(place, ignore_index=True)
    graph = _Graph(table, annotation)
    loci = table.groupby(["gene", "chrom"]).indices.values()
    modules = [paths for rows in loci for paths in graph.modules(rows.tolist())]
    if not modules:
        raise InputError(
            "The junctions hold no splicing module: no two that overlap have enough reads. Test exon bins instead."
        )
    paths = [path for paths in modules for path in paths]
    module = np.repeat(np.arange(len(modules)), [len(paths) for paths in modules])
    values, totals = _quantify(paths, module, junctions.values[table["row"]])
    return Counts(_features(table, paths, module), junctions.samples, values, "module", True, {"total": totals})


class _Graph:
    """Junctions by their rows in a table that is sorted by place."""

    def __init__(self, table: pd.DataFrame, annotation: Annotation | None) -> None:
        self.chroms, self.starts, self.ends = (table[name].tolist() for name in ("chrom", "start", "end"))
        self.reads = table["reads"].tolist()
        self.long_exons: set[tuple[str, int, int]] = set()
        if annotation is not None:
            long = annotation.exon_ends - annotation.exon_starts > LONGEST_NOVEL_EXON
            chroms = annotation.transcripts["chrom"].take(annotation.exon_transcript[long]).tolist()
            starts, ends = annotation.exon_starts[long].tolist(), annotation.exon_ends[long].tolist()
            self.long_exons = set(zip(chroms, starts, ends, strict=True))

    def modules(self, rows: list[int]) -> Iterator[list[Path]]:
        """The paths of each module of one locus, from left to right."""
        waiting = self._overlapping(rows)[::-1]
        while waiting:
            own = waiting.pop()
            least = MIN_SHARE * max(self.reads[row] for row in own)
            kept = [row for row in own if self.reads[row] >= least]
            if len(kept) == len(own):
                paths = list(islice(self._paths(own), MOST_PATHS + 1))
                if len(paths) <= MOST_PATHS:
                    yield paths
                    continue
                kept.remove(min(own, key=self.reads.__getitem__))
            waiting += self._overlapping(kept)[::-1]

    def _overlapping(self, rows: list[int]) -> list[list[int]]:
        """The runs of two or more junctions that span a stretch without a break."""
        runs: list[list[int]] = []
        reach = -1
        for row in rows:
            if self.starts[row] >= reach:
                runs.append([])
            runs[-1].append(row)
            reach = max(reach, self.ends[row])
        return [run for run in runs if len(run) > 1]

    def _paths(self, rows: list[int]) -> Iterator[Path]:
        """Every series that cannot be made longer."""
        following = {row: [other for other in rows if self._exon_between(row, other, rows)] for row in rows}
        entered = {other for others in following.values() for other in others}
        waiting: list[Path] = [(row,) for row in reversed(rows) if row not in entered]
        while waiting:
            path = waiting.pop()
            if others := following[path[-1]]:
                waiting += [(*path, other) for other in reversed(others)]
            else:
                yield path

    def _exon_between(self, first: int, second: int, rows: list[int]) -> bool:
        """Whether the gap is an annotated exon or a short one. A gap that holds a whole intron is no exon."""
        start, end = self.ends[first], self.starts[second]
        if not (0 < end - start <= LONGEST_NOVEL_EXON or (self.chroms[first], start, end) in self.long_exons):
            return False
        donor = min((self.starts[row] for row in rows if self.starts[row] > start), default=end)
        return not any(donor < self.ends[row] < end for row in rows)


def _quantify(paths: list[Path], module: np.ndarray, reads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By EM, where each junction's reads are Poisson with the summed rate of the paths through it."""
    sizes = np.array([len(path) for path in paths])[:, None]
    rows, columns = np.unique([row for path in paths for row in path], return_inverse=True)
    uses = sparse.csr_array((np.ones(len(columns)), columns, np.append(0, np.cumsum(sizes))))
    reads, used_by, rates = reads[rows], uses.T.tocsr(), np.ones((len(paths), reads.shape[1]))
    for _ in range(_ROUNDS):
        rates *= uses @ (reads / np.maximum(used_by @ rates, 1e-100)) / sizes
    firsts = np.flatnonzero(np.diff(module, prepend=-1))
    totals, summed = (np.add.reduceat(values, firsts)[module] for values in (rates * sizes, rates))
    totals = totals.round(6)
    return np.divide(rates, summed, np.zeros(rates.shape), where=summed > 0) * totals, totals


def _features(table: pd.DataFrame, paths: list[Path], module: np.ndarray) -> pd.DataFrame:
    """Named by their introns, one-based, so that a name never depends on the other paths."""
    introns = ((table["start"] + 1).astype("str") + "-" + table["end"].astype("str")).tolist()
    features = table.take([path[0] for path in paths]).reset_index(drop=True)
    features["end"] = table["end"].to_numpy()[[path[-1] for path in paths]]
    features["introns"] = [",".join(introns[row] for row in path) for path in paths]
    features["feature_id"] = features["gene_id"] + ";" + features["chrom"] + ":" + features["introns"]
    number = pd.Series(module).groupby(features["gene"]).transform("min").rsub(module + 1).astype("str")
    features["module"] = "M" + number
    features["feature_name"] = features["module"] + "." + (features.groupby(module).cumcount() + 1).astype("str")
    if "novel" in table:
        novel = table["novel"].tolist()
        features["novel"] = [any(novel[row] for row in path) for path in paths]
    shown = "feature_id gene_id gene_name feature_name chrom start end strand module introns novel"
    return features.filter(shown.split())
