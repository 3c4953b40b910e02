"""Gene models that are read once and then serve any number of datasets."""

from pydantic import BaseModel

from backend.kinds import Job, Kind
from dtu_engine.errors import InputError, counted, listing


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

    files = sorted(path for path in job.inputs.rglob("*") if path.is_file())
    if len(files) != 1:
        raise InputError(f"An annotation is one GTF or GFF3 file, not {listing(f.name for f in files) or 'none'}.")
    job.runtime.report(0.05, "Reading the gene models")
    annotation = read_annotation(files[0])
    annotation.save(job.folder / "annotation")
    return AnnotationSummary(
        file=files[0].name,
        checksum=checksum(files[0]),
        genes=annotation.transcripts["gene_id"].nunique(),
        transcripts=len(annotation.transcripts),
        chromosomes=annotation.transcripts["chrom"].nunique(),
    )


def _headline(summary: AnnotationSummary) -> str:
    return f"{counted(summary.genes, 'gene')}, {counted(summary.transcripts, 'transcript')}"


KIND = Kind("annotation", "Annotation", AnnotationSettings, AnnotationSummary, run, _headline)
