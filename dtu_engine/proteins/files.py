"""The files that say what isoforms code for."""

from pathlib import Path

from pydantic import BaseModel, Field


class ProteinFiles(BaseModel, extra="forbid", frozen=True):
    genome: Path | None = Field(
        default=None, description="The genome or the transcripts as FASTA, for reading frames and proteins."
    )
    domains: list[Path] = Field(
        default=[],
        description="An HMM library such as Pfam-A to search, or output of pfam_scan, InterProScan, SignalP, "
        "DeepTMHMM or IUPred, or a UniProt track.",
    )

    @property
    def roles(self) -> dict[str, str]:
        """`genome` or `domains`, by file name."""
        return ({self.genome.name: "genome"} if self.genome else {}) | {path.name: "domains" for path in self.domains}

    def check(self) -> None:
        """Raise InputError for a file of the wrong kind. It takes no time."""
        if self.genome or self.domains:
            from dtu_engine.proteins.domains import check_domain_files
            from dtu_engine.proteins.fasta import check_nucleotides

            if self.genome:
                check_nucleotides(self.genome)
            check_domain_files(self.domains, self.genome is not None)
