"""Dataset: what a lab brought, read once and ready for any number of analyses."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.counts import Counts
from dtu_engine.import_report import ImportReport
from dtu_engine.io.storage import load_parts, save_parts

if TYPE_CHECKING:
    from dtu_engine.counting.alignments import Alignments


@dataclass(frozen=True, eq=False)
class Dataset:
    """Counts or alignments, or both when imported quantifications guide the prefilter of alignments."""

    samples: pd.DataFrame
    """The sheet as text, indexed by sample name, with `condition` and any covariates but no `path`."""
    counts: Counts | None = None
    alignments: "Alignments | None" = None
    annotation: Annotation | None = None
    report: ImportReport = field(default_factory=ImportReport)

    def save(self, folder: Path) -> None:
        for name in ("counts", "alignments", "annotation"):
            if (part := getattr(self, name)) is not None:
                part.save(folder / name)
        save_parts(folder, {"samples": self.samples, "report": self.report.model_dump(mode="json")})

    @classmethod
    def load(cls, folder: Path) -> Self:
        parts = load_parts(folder)
        counts = Counts.load(folder / "counts") if (folder / "counts").exists() else None
        annotation = Annotation.load(folder / "annotation") if (folder / "annotation").exists() else None
        alignments = None
        if (folder / "alignments").exists():
            from dtu_engine.counting.alignments import Alignments

            alignments = Alignments.load(folder / "alignments")
        return cls(parts["samples"], counts, alignments, annotation, ImportReport(**parts["report"]))
