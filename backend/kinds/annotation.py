"""Gene models that are read once and then serve any number of datasets."""

from pydantic import BaseModel

from backend.kinds import Job, Kind
from backend.kinds._kept import only_input
from dtu_engine.errors import counted


class AnnotationSettings(BaseModel):
    pass


class AnnotationSummary(BaseModel):
    file: str
    checksum: str
    genes: int
    transcripts: int
    chromosomes: int


def run(job: Job[AnnotationSettings]) -> AnnotationSummary:
    from dtu_engine.annotation.read import read_annotation
    from dtu_engine.io.files import checksum

    path = only_input(job, "An annotation is one GTF or GFF3 file")
    job.runtime.report(0.05, "Reading the gene models")
    annotation = read_annotation(path)
    annotation.save(job.folder / "annotation")
    return AnnotationSummary(
        file=path.name,
        checksum=checksum(path),
        genes=annotation.transcripts["gene_id"].nunique(),
        transcripts=len(annotation.transcripts),
        chromosomes=annotation.transcripts["chrom"].nunique(),
    )


def _headline(summary: AnnotationSummary) -> str:
    return f"{counted(summary.genes, 'gene')}, {counted(summary.transcripts, 'transcript')}"


KIND = Kind("annotation", "Annotation", AnnotationSettings, AnnotationSummary, run, _headline)
