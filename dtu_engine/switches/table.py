"""The switches of an analysis, and the files that they are written to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from dtu_engine.errors import Note
from dtu_engine.io.tsv import write_tsv
from dtu_engine.proteins.isoforms import Isoforms
from dtu_engine.switches.changes import CHANGES
from dtu_engine.switches.compare import parse_regions
from dtu_engine.switches.summary import summarise
from dtu_engine.thresholds import CALL_LEVEL

DESCRIBED_LEVEL = 0.1
"""Switches are kept up to this q-value, so that pages can show them at the usual thresholds."""

SWITCH_COLUMNS = {
    "gene_id": "str",
    "gene_name": "str",
    "contrast": "str",
    "q_value": "float64",
    "feature_id": "str",
    "gaining": "str",
    "losing": "str",
    "gaining_name": "str",
    "losing_name": "str",
    "also_gaining": "str",
    "also_losing": "str",
    "delta_usage": "float32",
    "delta_bound": "float32",
    **{
        f"{side}_{measure}": "float32"
        for side in ("gaining", "losing")
        for measure in ("usage_reference", "usage_tested", "read_share_reference", "read_share_tested", "reads")
    },
    "doubtful": "str",
    "doubt": "str",
    "events": "str",
    **dict.fromkeys(CHANGES, "str"),
    "frame": "str",
    "cds_change": "Int64",
    "utr5_change": "Int64",
    "utr3_change": "Int64",
    "domains_gained": "str",
    "domains_lost": "str",
    "domains_hit": "str",
    "chrom": "str",
    "strand": "str",
    "regions_gained": "str",
    "regions_lost": "str",
}
"""With their types. docs/switches.md says what they mean."""


@dataclass(frozen=True, eq=False)
class Switches:
    table: pd.DataFrame
    """`SWITCH_COLUMNS`, by contrast and then by q-value. Text that is not known is empty."""
    isoforms: Isoforms
    """Those that are compared, and the other well-used ones of their genes."""
    directed: list[str]
    """The contrasts that have a direction, and can therefore be summed up."""
    files: dict[str, str]
    """The role of each file that was used, by its name: `genome` or `domains`."""
    searched: list[str]
    """Those of the domain files that are HMM libraries."""
    notes: list[Note]

    @property
    def genome(self) -> str | None:
        return next((name for name, role in self.files.items() if role == "genome"), None)

    @property
    def domain_files(self) -> list[str]:
        return [name for name, role in self.files.items() if role == "domains"]

    @property
    def nbytes(self) -> int:
        return sum(int(each.memory_usage().sum()) for each in (self.table, self.isoforms.table, self.isoforms.domains))

    def parts(self) -> dict[str, Any]:
        """As tables and JSON, for storing."""
        notes = [note.model_dump() for note in self.notes]
        about = {"directed": self.directed, "files": self.files, "searched": self.searched, "notes": notes}
        return {"table": self.table, "isoforms": self.isoforms.table, "domains": self.isoforms.domains, "about": about}

    @classmethod
    def from_parts(cls, part: Callable[[str], Any]) -> Self:
        about, isoforms = part("about"), Isoforms(part("isoforms"), part("domains"))
        notes = [Note(**each) for each in about["notes"]]
        return cls(part("table"), isoforms, about["directed"], about["files"], about.get("searched", []), notes)

    def write(self, folder: Path) -> None:
        """Write switches.tsv, switch_summary.tsv and changed_regions.bed for the hits, and the files of `Isoforms`."""
        hits = self.table[self.table["q_value"] <= CALL_LEVEL]
        write_tsv(hits, folder / "switches.tsv")
        write_tsv(summarise(hits, self.directed), folder / "switch_summary.tsv")
        (folder / "changed_regions.bed").write_text("".join(bed_lines(hits)), "utf-8", newline="\n")
        self.isoforms.write(folder)


def bed_lines(switches: pd.DataFrame) -> Iterator[str]:
    """BED6 for the bases that only the gaining or only the losing isoform has; the score is 1,000 times the change."""
    for row in switches.to_dict("records"):
        for side in ("gained", "lost"):
            name = "_".join(f"{row['gene_name'] or row['gene_id']}|{side}|{row['contrast']}".split())
            score = round(1000 * min(abs(row["delta_usage"]), 1))
            for start, end in parse_regions(row[f"regions_{side}"]):
                yield f"{row['chrom']}\t{start}\t{end}\t{name}\t{score}\t{row['strand']}\n"
