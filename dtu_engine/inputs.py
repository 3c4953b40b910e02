"""Which files to read and how. The CLI, the API and the forms are all built from these models."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from dtu_engine.catalog.entries import FeatureKind

Strand = Literal["auto", "none", "forward", "reverse"]
Lanes = Literal["ask", "add", "keep"]
Answer = Literal["ask", "yes", "no"]
Scaling = Literal["scaled-tpm", "dtu-scaled-tpm", "length-scaled-tpm", "none"]
Column = Annotated[str, Field(min_length=1, max_length=1000)] | None


class ReadOptions(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """How to read the files. It holds no paths, so the network may set it."""

    features: FeatureKind | None = Field(default=None, description="What the rows of a count table are.")
    source: str | None = Field(
        default=None, max_length=1000, description="Which data of a folder to use, as 'dtu inspect' lists them."
    )
    lanes: Lanes = Field(
        default="ask", description="Whether samples named like lanes of one library (a_L001, a_L002) are added up."
    )
    sample_column: Column = Field(default=None, description="The sheet's column that names the samples.")
    id_column: Column = Field(default=None, description="The count table's column that names the rows.")
    gene_column: Column = Field(
        default=None, description="The column of the gene map or count table that has the genes."
    )
    genes_by_overlap: Answer = Field(
        default="ask", description="Whether to make genes of overlapping transcripts, where the annotation has none."
    )
    library_sizes: Column = Field(
        default=None, description="For a TPM table: the sheet's column with each sample's reads, or one number for all."
    )
    donor_column: Column = Field(default=None, description="For single cells: the column with their donors, or 'none'.")
    condition_column: Column = Field(
        default=None, description="For single cells: the column with their conditions, or 'none'."
    )
    cell_type_column: Column = Field(
        default=None, description="For single cells: the column with their types, or 'none'."
    )
    cell_type: Column = Field(default=None, description="For single cells: the one type to keep.")
    layer: Column = Field(
        default=None, description="Which layer of an .h5ad file holds the counts: its name, X or raw."
    )
    scaling: Scaling = Field(
        default="scaled-tpm", description="How short-read abundances become counts, as in tximport."
    )
    read_length: float | None = Field(
        default=None,
        ge=1,
        le=1e6,
        description="Bases per read (both mates together), to turn StringTie coverage into counts.",
    )
    fragment_length: float | None = Field(
        default=None, ge=1, le=1e4, description="Mean fragment length of single-end FASTQ."
    )
    fragment_sd: float = Field(default=20, gt=0, le=1e4, description="Its standard deviation.")
    fastq_bootstraps: int = Field(default=30, ge=0, le=1000, description="Bootstrap rounds of kallisto, for FASTQ.")
    strand: Strand = Field(default="auto", description="Strandedness of alignments; auto infers it per sample.")
    force_strand: bool = Field(default=False, description="Use the declared strand even against the evidence.")
    min_mapq: int = Field(default=0, ge=0, le=255, description="Skip alignments of lower mapping quality.")
    assemble: bool = Field(
        default=False, description="Add the isoforms that alignments show and the annotation lacks, with StringTie."
    )
    skip_alignments: bool = Field(
        default=False, description="Do not measure RNA quality in the BAM files that lie beside transcript counts."
    )


class Inputs(ReadOptions, frozen=True):
    """The files of one study. What is not named is looked for in `folder`."""

    samples: Path | None = Field(default=None, description="Sample sheet: sample, condition, any covariates, and path.")
    counts: Path | None = Field(default=None, description="Count table: feature_id, gene_id, then a column per sample.")
    folder: Path | None = Field(
        default=None, description="Folder or archive in which to find the files that are not named."
    )
    annotation: Path | None = Field(default=None, description="Gene models as GTF or GFF3.")
    tx2gene: Path | None = Field(default=None, description="Table of transcripts and their genes.")
    transcriptome: Path | None = Field(
        default=None, description="Transcript sequences as FASTA, to quantify FASTQ files."
    )
    quantifications: Path | None = Field(
        default=None, description="Folder or table of transcript estimates that guide the prefilter of alignments."
    )
