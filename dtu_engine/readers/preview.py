"""What a quick look at a study's files shows, before any long job. Names are relative to the study's folder."""

from typing import Literal

from pydantic import BaseModel

from dtu_engine.errors import Note
from dtu_engine.import_report import ImportReport


class FoundFile(BaseModel):
    name: str
    role: Literal["sample", "counts", "sheet", "annotation", "tx2gene", "transcriptome", "other"]
    format: str
    """In words; empty if the file was not recognised."""
    used: bool = False


class Source(BaseModel):
    """One set of files that could be the study's data."""

    key: str
    """The value of the option `source` that picks it."""
    format: str
    samples: int


class Preview(BaseModel):
    samples: str | None = None
    """The file that serves as the sample sheet; the next four likewise."""
    counts: str | None = None
    annotation: str | None = None
    tx2gene: str | None = None
    transcriptome: str | None = None
    files: list[FoundFile] = []
    source: str | None = None
    sources: list[Source] = []
    format: str | None = None
    sheet: list[dict[str, str]] = []
    """Rows of `sample`, `condition`, covariates and `path`, to be edited and passed back."""
    suggested: bool = False
    """Whether the rows were made up from the file names. They are used only once they are passed back."""
    report: ImportReport = ImportReport()
    """Provisional: the format, the kind of feature, and which parts there are."""
    needs: list[str] = []
    """The inputs or options that these files call for and that are not set."""
    options: list[str] = []
    """The read options that apply to these files."""
    choices: dict[str, list[str]] = {}
    """For options that name something in the files, such as a column, what there is to choose from."""
    questions: dict[str, str] = {}
    """By the option that answers it, what the files leave open. Each is also among the problems."""
    problems: list[str] = []
    """Each would stop the import."""
    notes: list[Note] = []

    @property
    def spare_sequences(self) -> list[str]:
        """The FASTA files that the import does not read. One may be the genome."""
        return [file.name for file in self.files if file.role == "transcriptome" and not file.used]

    @property
    def hmm_libraries(self) -> list[str]:
        return [file.name for file in self.files if file.name.lower().endswith((".hmm", ".hmm.gz"))]


class IdMatch(BaseModel):
    """How the data's IDs meet those of the annotation and the gene map."""

    basis: str | None = None
    """What was read to find out, in words. None if there was nothing to match."""
    notes: list[Note] = []
    """Each rule that was applied, with the share of the reads that it touched."""
    leftovers: dict[str, list[str]] = {}
    leftover_totals: dict[str, int] = {}
    problem: str | None = None
    """What would stop the import."""
