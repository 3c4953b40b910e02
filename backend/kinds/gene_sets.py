"""Gene sets that are read once and then serve any analysis or comparison."""

from pydantic import BaseModel, Field

from backend.kinds import Job, Kind
from dtu_engine.errors import Note, counted

SETS = "sets"


class GeneSetsSettings(BaseModel):
    pass


class GeneSetsSummary(BaseModel):
    checksums: dict[str, str] = Field(description="By file name.")
    collections: dict[str, int] = Field(description="The number of sets in each GMT file or branch of GO.")
    genes: int
    notes: list[Note]


def run(job: Job[GeneSetsSettings]) -> GeneSetsSummary:
    from dtu_engine.enrichment.read import read_gene_sets
    from dtu_engine.io.files import checksum
    from dtu_engine.readers.folder import walk

    job.runtime.report(0.05, "Reading the gene sets")
    files = list(walk(job.inputs))
    sets = read_gene_sets(files)
    sets.save(job.folder / SETS)
    return GeneSetsSummary(
        checksums={str(file.relative_to(job.inputs)): checksum(file) for file in files},
        collections=sets.sets["collection"].value_counts(sort=False).to_dict(),
        genes=sets.genes["id"].nunique(),
        notes=sets.notes,
    )


def _headline(summary: GeneSetsSummary) -> str:
    return f"{counted(sum(summary.collections.values()), 'set')} of {counted(summary.genes, 'gene')}"


KIND = Kind("gene_sets", "Gene set library", GeneSetsSettings, GeneSetsSummary, run, _headline, "/gene-sets/{id}")
