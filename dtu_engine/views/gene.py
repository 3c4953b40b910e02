"""One gene of a result, with everything that its page shows."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.catalog.entries import FEATURE_NOUNS, FEATURE_PLURALS, FeatureKind
from dtu_engine.design.model import Contrast, Design
from dtu_engine.views.structures import EVENT_NAMES, Structure
from dtu_engine.views.variance import technical_usage_variance


def without_gene(feature_id: str, gene_id: str) -> str:
    """A feature's ID without the gene's, which a bin has before a colon and an event before a semicolon."""
    return feature_id.removeprefix(f"{gene_id}:").removeprefix(f"{gene_id};")


def event_names(features: pd.DataFrame, kind: FeatureKind) -> pd.Series | None:
    """SE1, SE2, RI1...: each event's type and its number among those of its gene. None for other features."""
    if kind != "event" or "feature_type" not in features:
        return None
    types = features["feature_type"].astype("str").fillna("Event")
    number = types.groupby([features["gene_id"], types], sort=False, observed=True).cumcount() + 1
    # A5 with the number 1 must not read as A51.
    return types.str.replace(r"(\d)$", r"\1SS", regex=True) + number.astype("str")


@dataclass(frozen=True)
class Domain:
    """Or another part of a protein. Residues are counted from 1."""

    kind: str
    name: str
    first_residue: int
    last_residue: int


@dataclass(frozen=True)
class Isoform:
    id: str
    name: str
    biotype: str
    chrom: str
    structure: Structure
    dropped: bool
    """By the isoform prefilter."""
    domains: list[Domain] | None = None
    """None if they were not looked for."""
    first_codon: int = 0
    """Its offset in the transcript. This and the next are only known along with the domains."""
    protein_length: int = 0


@dataclass(frozen=True, eq=False)
class Gene:
    """Matrices are features by samples; coordinates are zero-based."""

    row: dict[str, Any]
    """Its row of the gene table."""
    features: pd.DataFrame
    """Its rows of the feature table, with a default index."""
    hit: bool
    feature_hits: np.ndarray
    kind: FeatureKind
    of_usage: bool
    design: Design
    contrast: Contrast
    size_factors: np.ndarray
    values: np.ndarray
    totals: np.ndarray
    """The denominator of usage."""
    variance: np.ndarray | None
    """Bootstrap variance of `values`."""
    level: np.ndarray
    """The gene's normalised count in each sample."""
    isoforms: list[Isoform]
    merged: dict[str, list[str]] = field(default_factory=dict)
    """The technical replicates that were added up in a sample."""

    @property
    def label(self) -> str:
        return self.row["gene_name"] or self.row["gene_id"]

    @property
    def noun(self) -> str:
        return FEATURE_NOUNS[self.kind]

    @property
    def nouns(self) -> str:
        return FEATURE_PLURALS[self.kind]

    def noun_of(self, feature: int) -> str:
        kind: Any = self.text_column("feature_type")[feature]
        return "junction" if self.is_junction[feature] else EVENT_NAMES.get(kind, self.noun)

    @property
    def normalised(self) -> np.ndarray:
        return self.values / self.size_factors

    @cached_property
    def usage(self) -> np.ndarray:
        """NaN where the gene has no reads."""
        return np.divide(self.values, self.totals, out=np.full_like(self.values, np.nan), where=self.totals > 0)

    @property
    def usage_error(self) -> np.ndarray | None:
        """The standard error of each usage according to the bootstraps, if there are any."""
        if self.variance is None:
            return None
        return np.sqrt(technical_usage_variance(self.values, self.totals, self.variance))

    @property
    def normalised_error(self) -> np.ndarray | None:
        return None if self.variance is None else np.sqrt(self.variance) / self.size_factors

    @cached_property
    def feature_ids(self) -> list[str]:
        return self.features["feature_id"].tolist()

    @cached_property
    def top_feature(self) -> int:
        return self.feature_ids.index(self.row["top_feature"])

    def text_column(self, name: str) -> list[str]:
        """A column that features may have, with "" for what is missing."""
        if name not in self.features:
            return [""] * len(self.features)
        return [value if isinstance(value, str) else "" for value in self.features[name].tolist()]

    @cached_property
    def feature_labels(self) -> list[str]:
        """Short names: an isoform's name, an event's type and number, or a bin's ID without that of the gene."""
        if (events := event_names(self.features, self.kind)) is not None:
            return events.tolist()
        names = {isoform.id: isoform.name for isoform in self.isoforms}
        labels = [
            name or names.get(id) or without_gene(id, self.row["gene_id"])
            for id, name in zip(self.feature_ids, self.text_column("feature_name"), strict=True)
        ]
        if self.kind == "gene":
            return [self.label]
        if len(set(labels)) < len(labels):
            return [without_gene(id, self.row["gene_id"]) for id in self.feature_ids]
        return labels

    @cached_property
    def chrom(self) -> str | None:
        """The chromosome that the gene is drawn on: the first, if it has copies on several."""
        chroms = [*self.text_column("chrom"), *(isoform.chrom for isoform in self.isoforms)]
        return next(filter(None, chroms), None)

    @cached_property
    def strand(self) -> str:
        """+, -, or . if unknown or mixed."""
        strands = {*self.text_column("strand"), *(isoform.structure.strand for isoform in self.isoforms)} - {""}
        return strands.pop() if len(strands) == 1 else "."

    @cached_property
    def spans(self) -> dict[int, tuple[int, int]]:
        """The start and end of each feature, by position, that has a place of its own on `chrom`."""
        if self.kind in ("transcript", "gene") or not {"chrom", "start", "end"} <= set(self.features.columns):
            return {}
        starts, ends = (self.features[name].to_numpy(float, na_value=np.nan) for name in ("start", "end"))
        placed = (np.array(self.text_column("chrom")) == self.chrom) & (starts >= 0) & (ends > starts)
        return {int(at): (int(starts[at]), int(ends[at])) for at in np.flatnonzero(placed)}

    @cached_property
    def is_junction(self) -> np.ndarray:
        return np.array([self.kind == "junction" or "junction" in kind for kind in self.text_column("feature_type")])

    @cached_property
    def drawn_isoforms(self) -> list[Isoform]:
        """Those on `chrom`: the most used first where isoforms were counted, and prefiltered ones last."""
        use = dict(zip(self.feature_ids, self.features["mean_count"].tolist(), strict=True))
        own = [isoform for isoform in self.isoforms if isoform.chrom == self.chrom]
        return sorted(own, key=lambda isoform: (isoform.dropped, -use.get(isoform.id, 0)))

    @property
    def extent(self) -> tuple[int, int] | None:
        """From the first to the last base of all that can be drawn."""
        spans = [*self.spans.values(), *(exon for isoform in self.drawn_isoforms for exon in isoform.structure.exons)]
        return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None

    @cached_property
    def members(self) -> list[list[int]]:
        """For each feature, the positions in `drawn_isoforms` of the isoforms that contain it."""
        position = {isoform.id: at for at, isoform in enumerate(self.drawn_isoforms)}
        is_isoform = self.kind == "transcript" and "transcripts" not in self.features
        named = self.feature_ids if is_isoform else self.text_column("transcripts")
        return [
            [position[id] for id in ids.split(",") if id in position] if ids else self._containing(feature)
            for feature, ids in enumerate(named)
        ]

    def _containing(self, feature: int) -> list[int]:
        if feature not in self.spans:
            return []
        start, end = self.spans[feature]

        def contains(structure: Structure) -> bool:
            if self.is_junction[feature]:
                return any((left[1], right[0]) == (start, end) for left, right in pairwise(structure.exons))
            return any(left <= start and end <= right for left, right in structure.exons)

        return [at for at, isoform in enumerate(self.drawn_isoforms) if contains(isoform.structure)]

    def group_means(self, values: np.ndarray) -> np.ndarray:
        """Rows by groups: the plain mean over each group's samples that have a value."""
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(values) @ self.design.members / (~np.isnan(values) @ self.design.members)

    def courses(self, values: np.ndarray) -> np.ndarray:
        """Groups by the points of the contrast's curve: the least-squares fit to one value a sample."""
        assert self.contrast.curve is not None
        filled = np.where(np.isnan(values), np.nan_to_num(self.group_means(values))[self.design.group_index], values)
        return np.maximum(self.contrast.curve.rows @ self.design.least_squares.coefficients(filled[None])[0], 0)

    def model_table(self) -> pd.DataFrame:
        """A row for each feature with its result, and for each exon and coding region of the isoforms."""
        parts = [
            {
                "part": part,
                "id": isoform.id,
                "chrom": isoform.chrom,
                "start": start,
                "end": end,
                "strand": structure.strand,
            }
            for isoform in self.isoforms
            for structure in [isoform.structure]
            for part, spans in (("exon", structure.exons), ("coding region", filter(None, [structure.cds])))
            for start, end in spans
        ]
        results = ["usage_reference", "usage_tested", "delta_usage", "log2_fold_change", "q_value"]
        features = self.features.rename(columns={"feature_id": "id"}).assign(part=self.noun)
        table = pd.DataFrame(
            [*features.to_dict("records"), *parts], columns=["part", "id", "chrom", "start", "end", "strand", *results]
        )
        return table.astype({"start": "Int64", "end": "Int64"})

    def sample_table(self) -> pd.DataFrame:
        """One row per feature and sample: the numbers behind the gene's plots."""
        features, samples = self.values.shape
        columns = {
            "feature_id": np.repeat(self.feature_ids, samples),
            "sample": np.tile(self.design.samples.index, features),
            "condition": np.tile(self.design.sample_groups.astype(str), features),
            "count": self.values.ravel(),
            "normalised_count": self.normalised.ravel(),
            "total": self.totals.ravel(),
            "usage": self.usage.ravel(),
            "gene_normalised_count": np.tile(self.level, features),
            "label": np.repeat(self.feature_labels, samples),
        }
        return pd.DataFrame(
            columns if self.variance is None else columns | {"bootstrap_variance": self.variance.ravel()}
        )
