"""Counts: features by samples, grouped by gene."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd

from dtu_engine.catalog.entries import LOCAL_WHOLES, FeatureKind
from dtu_engine.io.storage import load_parts, save_parts

Layer = Literal["variance", "reads", "length", "total", "rest_reads", "rest_length", "shift"]
"""Optional arrays with the shape of `Counts.values`.

variance     inferential (bootstrap or Gibbs) variance of `values`, on their scale
reads        the reads behind `values`, where `values` were scaled by length
length       effective length
total        the denominator of usage, where that is not the sum over the gene (events, exons with junctions)
rest_reads   for an event, the reads of its other form
rest_length  for an event, the effective length of its other form
shift        in a dataset, the change in each usage that would correct for RNA quality
"""

LENGTH_LAYERS = ("length", "rest_length")
_CELLS_PER_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class Counts:
    """Reads per feature and sample. A gene's rows are adjacent; `Counts.grouped` arranges that.

    `features` has a default index, `feature_id` (unique) and `gene_id`, and may have `gene_name`, `feature_name`,
    `chrom`, `start`, `end` (zero-based, half-open), `strand`, `feature_type` (exon, junction, SE...), `novel`,
    and `transcripts` (the comma-separated IDs of the isoforms that contain the feature).
    """

    features: pd.DataFrame
    samples: tuple[str, ...]
    values: np.ndarray
    """float64, C order, features by samples; not negative, not always whole."""
    kind: FeatureKind = "unknown"
    shared_reads: bool | None = None
    """Whether one fragment can count in several features of a gene; None if nobody knows."""
    layers: Mapping[Layer, np.ndarray] = field(default_factory=dict)

    @classmethod
    def grouped(
        cls,
        features: pd.DataFrame,
        samples: Sequence[str],
        values: np.ndarray,
        kind: FeatureKind = "unknown",
        shared_reads: bool | None = None,
        layers: Mapping[Layer, np.ndarray] | None = None,
    ) -> Self:
        """Build counts from rows in any order. Genes keep the order of their first row."""
        values = np.ascontiguousarray(values, dtype=np.float64)
        counts = cls(features.reset_index(drop=True), tuple(samples), values, kind, shared_reads, layers or {})
        gene = pd.factorize(features["gene_id"])[0]
        return counts if np.all(np.diff(gene) >= 0) else counts.select(np.argsort(gene, kind="stable"))

    @property
    def whole(self) -> str:
        """What a feature's usage is a share of, in a word."""
        return self.kind if self.kind in LOCAL_WHOLES else "gene"

    @cached_property
    def gene_index(self) -> np.ndarray:
        """For each feature, the number of its gene."""
        return np.repeat(np.arange(len(self.gene_sizes)), self.gene_sizes)

    @cached_property
    def gene_offsets(self) -> np.ndarray:
        """Gene g owns the rows from `gene_offsets[g]` up to `gene_offsets[g + 1]`."""
        ids = self.features["gene_id"].array
        starts = np.ones(len(ids) + 1, bool)
        starts[1:-1] = ids[1:] != ids[:-1]
        return np.flatnonzero(starts)

    @property
    def gene_ids(self) -> pd.Series:
        return self.features["gene_id"].take(self.gene_offsets[:-1]).reset_index(drop=True)

    @property
    def gene_sizes(self) -> np.ndarray:
        return np.diff(self.gene_offsets)

    @property
    def chunk_size(self) -> int:
        """Few enough rows that temporary arrays stay in the processor's cache."""
        return max(_CELLS_PER_CHUNK // len(self.samples), 64)

    def chunks(self) -> Iterator[slice]:
        return (slice(start, start + self.chunk_size) for start in range(0, len(self.values), self.chunk_size))

    @cached_property
    def feature_sums(self) -> np.ndarray:
        """Each feature's count in all samples together."""
        return self.values @ np.ones(len(self.samples))

    def best_in_gene(self, score: np.ndarray) -> np.ndarray:
        """For each gene, the row of its first feature with the highest score. NaN is lowest."""
        score, starts = np.where(np.isnan(score), -np.inf, score), self.gene_offsets[:-1]
        is_best = score == np.maximum.reduceat(score, starts)[self.gene_index]
        return np.minimum.reduceat(np.where(is_best, np.arange(len(score)), len(score)), starts)

    def sum_by_gene(self, rows: np.ndarray) -> np.ndarray:
        """Add up an array with one row per feature, giving one row per gene. A mask is counted."""
        return np.add.reduceat(rows, self.gene_offsets[:-1], axis=0)

    @cached_property
    def gene_totals(self) -> np.ndarray:
        """Genes by samples."""
        return self.values if len(self.gene_sizes) == len(self.values) else self.sum_by_gene(self.values)

    @cached_property
    def gene_levels(self) -> np.ndarray:
        """Genes by samples: the best measure of each gene's expression that these features give."""
        if "total" in self.layers:
            return np.maximum.reduceat(self.layers["total"], self.gene_offsets[:-1], axis=0)
        return self.gene_totals

    def totals(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """The denominator of usage, features by samples."""
        return self.layers["total"][rows] if "total" in self.layers else self.gene_totals[self.gene_index[rows]]

    def usage(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Each feature's share of its gene (an event's PSI); NaN where the gene has no reads."""
        with np.errstate(invalid="ignore"):
            return self.values[rows] / self.totals(rows)

    def select(self, rows: np.ndarray) -> Self:
        """Keep the features given by a mask or by positions."""
        return replace(
            self,
            features=self.features.iloc[rows].reset_index(drop=True),
            values=self.values[rows],
            layers={name: layer[rows] for name, layer in self.layers.items()},
        )

    def select_samples(self, samples: Sequence[str]) -> Self:
        """Keep the named samples, in that order."""
        if tuple(samples) == self.samples:
            return self
        columns = [self.samples.index(sample) for sample in samples]
        return replace(
            self,
            samples=tuple(samples),
            values=self.values.take(columns, axis=1),
            layers={name: layer.take(columns, axis=1) for name, layer in self.layers.items()},
        )

    def added_up(self, groups: Mapping[str, Sequence[str]]) -> Self:
        """One column for each group of samples, such as the lanes of a library. Samples in no group are left out."""
        position = {sample: at for at, sample in enumerate(self.samples)}
        order = [position[sample] for members in groups.values() for sample in members]
        starts = np.cumsum([0, *map(len, groups.values())])[:-1]

        def summed(matrix: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(np.add.reduceat(matrix[:, order], starts, axis=1))

        layers = {}
        for name, layer in self.layers.items():
            if name in LENGTH_LAYERS:
                # Samples count by their depth, and equally where none has a read.
                weights = self.totals() + 1e-9
                layers[name] = (summed(layer * weights) / summed(weights)).astype(layer.dtype)
            else:
                layers[name] = summed(layer)
        return replace(self, samples=tuple(groups), values=summed(self.values), layers=layers)

    def save(self, folder: Path) -> None:
        own = {name: getattr(self, name) for name in ("features", "samples", "values", "kind", "shared_reads")}
        save_parts(folder, own | {str(name): layer for name, layer in self.layers.items()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        parts = load_parts(folder)
        own = [parts.pop(name) for name in ("features", "samples", "values", "kind", "shared_reads")]
        return cls.grouped(*own, layers=parts)  # type: ignore[misc, arg-type]
