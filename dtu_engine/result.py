"""Result: one schema for every method, at gene and feature level."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pydantic import BaseModel

from dtu_engine.annotation.models import Annotation
from dtu_engine.annotation.write import write_gtf
from dtu_engine.catalog.entries import FeatureKind
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.design.model import Design, Replication, contrast_in_words
from dtu_engine.errors import Note
from dtu_engine.import_report import ImportReport, SampleReport, joined_report
from dtu_engine.io.output import Output, whole_folder
from dtu_engine.io.tsv import write_tsv
from dtu_engine.quality_report import LibraryQuality
from dtu_engine.settings import RecordedSettings, Settings, as_recorded
from dtu_engine.thresholds import CALL_LEVEL

if TYPE_CHECKING:
    from dtu_engine.switches.table import Switches

RUN = Output(
    "run",
    "genes.tsv",
    {
        "genes.tsv": b"\ttop_feature\t",
        "features.tsv": b"feature_id\t",
        "run.json": b"format_version",
        "report.html": b"<title>DTU Explorer report",
        "switches.tsv": b"\tgaining\t",
        "switch_summary.tsv": b"\tup_means\t",
        "isoforms.tsv": b"\tcds_source\t",
        "domains.tsv": b"\tfirst_residue\t",
        "anndata.h5ad": b"HDF",
        "archive.zip": b"manifest.json",
        "gene-*.svg": b'<svg class="main-svg"',
        "gene-*.png": b"pHYs\0\0.#\0\0.#\1",  # 300 dots per inch.
        "gene-*.html": b"PlotlyConfig",
        "reliability/reliability.json": b"subsets",
    }
    | dict.fromkeys(("assembled.gtf", "changed_regions.bed", "proteins.fa", "transcripts.fa"))
    | dict.fromkeys(("gene-*.pdf", "hits*.pdf", "hits*.html", "hit-*.svg", "hit-*.png"))
    | {f"reliability/{name}.tsv": b"" for name in ("subsets", "depth", "overlap", "draws", "genes")},
)

GENE_COLUMNS = {
    "gene_id": "The gene.",
    "gene_name": "Its symbol, where the annotation or gene map gives one.",
    "contrast": "The comparison that this row belongs to.",
    "p_value": "For the null hypothesis that the gene's usage (or level) does not change. Empty if not tested.",
    "q_value": "The lowest false discovery rate at which the gene is called.",
    "delta_usage": "The change in usage of `top_feature`, tested group minus reference.",
    "top_feature": "The tested isoform that changes most; of other features, the one with the largest clear change.",
    "switch": f"Whether the gene is called at q <= {CALL_LEVEL} and its most used isoform differs between the groups.",
    "log2_fold_change": "The change in the gene's total expression, tested group over reference.",
    "expression_q_value": "For that change in level, from a moderated t-test; usage methods only.",
    "mean_count": "The gene's mean count over samples, corrected for library size.",
    "features": "The number of features that the gene has.",
    "features_tested": "The number of them that were tested.",
    "reason": "Why the gene was not tested; empty if it was.",
    "delta_bound": "The largest change in usage that is certain: the end nearest to 0 of a feature's 95% interval.",
}

FEATURE_COLUMNS = {
    "feature_id": "The transcript, bin, junction or event.",
    "gene_id": "Its gene.",
    "contrast": "The comparison that this row belongs to.",
    "p_value": "For the null hypothesis that the feature's usage (or level) does not change. Empty if not tested.",
    "q_value": "The lowest overall false discovery rate at which both the gene and this feature are called.",
    "delta_usage": "The change in usage (for events, PSI), tested group minus reference.",
    "delta_low": "The lower end of its 95% confidence interval.",
    "delta_high": "The upper end.",
    "usage_reference": "The feature's share of its gene in the reference group, adjusted for covariates.",
    "usage_tested": "The same in the tested group.",
    "log2_fold_change": "The log2 ratio of usage (for expression methods, of level), tested over reference.",
    "mean_count": "The mean count over samples, corrected for library size.",
    "statistic": "The method's test statistic.",
    "reason": "Why the feature was not tested; empty if it was.",
}


@dataclass(frozen=True, eq=False)
class Tests:
    """What a method finds for one contrast. Arrays follow the features and genes of the counts it was given."""

    __test__ = False

    p_value: np.ndarray
    """Per feature; NaN where not tested."""
    statistic: np.ndarray
    gene_p_value: np.ndarray
    gene_q_value: np.ndarray | None = None
    """Only where the method has its own adjustment; otherwise Benjamini-Hochberg is applied."""
    q_value: np.ndarray | None = None
    """Per feature, only where two-stage adjustment does not apply (expression methods)."""
    untested: dict[str, np.ndarray] = field(default_factory=dict)
    """A reason in plain words, and the mask of the features that it explains. The first that applies is shown."""
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    """Further values per feature, such as `dispersion`. One named like a standard column replaces it."""
    gene_columns: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


class ContrastRecord(BaseModel):
    name: str
    description: str
    reference: str | None
    tested: str | None
    replication: Replication = "samples"
    """The variation against which it was judged."""
    units: int = 0
    """The independent samples or donors behind it; 0 in the records of releases that did not count them."""
    genes_tested: int
    genes_called: int
    """At `CALL_LEVEL`."""

    @property
    def in_words(self) -> str:
        return contrast_in_words(self.description, self.replication, self.units)


class RunRecord(BaseModel):
    """Everything needed to understand and repeat a run; written as run.json."""

    format_version: int = 1
    settings: RecordedSettings
    """As they were applied, with every automatic choice filled in."""
    automatic: list[str] = []
    """The settings that were left out, and so chosen to suit these data and this method."""
    feature_kind: FeatureKind
    samples: list[dict[str, str]]
    other_samples: list[dict[str, str]] = []
    """The sheet's rows that were excluded, or merged into another."""
    merged: dict[str, list[str]] = {}
    """For each sample that technical replicates were merged into, all that were added up."""
    formula: str = ""
    """The design as it was fitted."""
    group_columns: list[str] = ["condition"]
    """The sheet's column that gives `groups`; none for a slope."""
    donor_column: str | None = None
    groups: list[str]
    contrasts: list[ContrastRecord]
    notes: list[Note]
    sample_notes: list[Note] = []
    """Warnings of shallow, outlying and mislabelled samples."""
    quality: LibraryQuality | None = None
    """Decay and unspliced RNA by sample, where the data can show them."""
    imported: ImportReport
    versions: dict[str, str]
    seconds: float
    """Wall time of the analysis, without reading or counting."""
    peak_mb: float | None = None
    """The most memory that the process had held by then; None where the system does not tell."""

    @property
    def requested(self) -> Settings:
        """The settings without the automatic choices, which may not suit other data or another method."""
        return as_recorded(Settings, self.settings.model_dump(exclude=set(self.automatic)))

    @property
    def sample_reports(self) -> list[SampleReport]:
        """Of the analysed samples, each with the lanes that were merged into it."""
        known = {report.sample: report for report in self.imported.samples}
        return [
            joined_report(name, [known[lane] for lane in self.merged[name]]) if name in self.merged else known[name]
            for name in (row["sample"] for row in self.samples)
            if name in known
        ]


@dataclass(frozen=True, eq=False)
class Result:
    genes: pd.DataFrame
    """`GENE_COLUMNS`, then the method's own. One block of rows per contrast, each in the gene order of `counts`."""
    features: pd.DataFrame
    """`FEATURE_COLUMNS`, the method's own, then the other columns of `counts.features`; in blocks likewise."""
    counts: Counts
    """Every feature, filtered ones too."""
    design: Design
    size_factors: np.ndarray
    record: RunRecord
    annotation: Annotation | None = None
    dropped_isoforms: frozenset[str] = frozenset()
    """Transcripts that the isoform prefilter removed."""
    dataset: Dataset | None = None
    """What was analysed; None in a result that was read back from a file."""
    switches: "Switches | None" = None
    """Added by `dtu_engine.switches.find.with_switches`."""

    def write(self, folder: Path | str, gzip: bool = False) -> None:
        """Write genes.tsv, features.tsv (or .tsv.gz), run.json and any switches, in place of an earlier run's files."""
        with whole_folder(Path(folder), RUN) as staged:
            write_tsv(self.genes, staged / "genes.tsv")
            write_tsv(self.features, staged / ("features.tsv.gz" if gzip else "features.tsv"))
            if self.annotation is not None and self.record.imported.novel_isoforms is not None:
                write_gtf(self.annotation, staged / "assembled.gtf")
            if self.switches is not None:
                self.switches.write(staged)
            (staged / "run.json").write_text(self.record.model_dump_json(indent=2) + "\n", "utf-8")
