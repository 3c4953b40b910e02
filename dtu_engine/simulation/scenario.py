"""What to simulate. The CLI, the API and the form are all built from these models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, GetPydanticSchema, model_validator
from pydantic_core import core_schema

from dtu_engine.errors import InputError, Note

MAX_CELLS = 100_000_000
"""The most transcripts times samples in one simulation."""


@dataclass(frozen=True)
class Preset:
    summary: str
    values: dict[str, Any]


def _gene_level(summary: str, **values: Any) -> Preset:
    base = {"level": "gene", "genes": 12_500, "depth": 10_000_000, "depth_spread": 0.35, "background": 0}
    return Preset(f"Gene counts: {summary}.", base | {"replicates": 5} | values)


PRESETS: dict[str, Preset] = {
    "soneson-human": Preset("Isoform switches in a human-like transcriptome.", {"organism": "human"}),
    "soneson-fly": Preset("Isoform switches in a fly-like transcriptome.", {"organism": "fly"}),
    "no-dtu": Preset("No gene changes its usage, so every call is false.", {"dtu_genes": 0}),
    "de-null": _gene_level("no change"),
    "de-1250-up": _gene_level("1,250 genes up", expression_genes=1250, up_share=1),
    "de-1250-both": _gene_level("625 genes up and 625 down", expression_genes=1250),
    "de-4000-up": _gene_level("4,000 genes up", expression_genes=4000, up_share=1),
    "de-4000-both": _gene_level("2,000 genes up and 2,000 down", expression_genes=4000),
    "de-poisson-null": _gene_level("no change, half Poisson", poisson_share=0.5),
    "de-poisson": _gene_level("625 up and 625 down, half Poisson", expression_genes=1250, poisson_share=0.5),
    "de-single-null": _gene_level("no change, one outlier in 10% of genes", outliers="single"),
    "de-single": _gene_level(
        "625 up and 625 down, one outlier in 10% of genes", expression_genes=1250, outliers="single"
    ),
    "de-random-null": _gene_level("no change, 5% of counts are outliers", outliers="random"),
    "de-random": _gene_level(
        "625 up and 625 down, 5% of counts are outliers", expression_genes=1250, outliers="random"
    ),
}


PresetName = Annotated[str, GetPydanticSchema(lambda _type, _handler: core_schema.literal_schema([*PRESETS]))]


class Scenario(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """The defaults are the protocol of Soneson et al. (2016). It holds no paths, so the network may set it."""

    preset: PresetName | None = Field(None, description="Named starting values for the other options.")
    organism: Literal["human", "fly"] = Field("human", description="What generated genes and expression resemble.")
    output: Literal["counts", "bam", "fastq"] = Field(
        "counts", description="Transcript counts, alignments, or alignments and FASTQ files (needs a genome)."
    )
    level: Literal["transcript", "gene"] = Field(
        "transcript", description="With gene, the counts are per gene and the truth is a change in level."
    )
    plant: bool = Field(False, description="Plant switches in your own samples, in place of drawing new ones.")
    genes: int | None = Field(None, ge=1, le=100_000, description="How many genes. Left out, the whole organism.")
    protein_coding: bool = Field(False, description="Use only the annotation's protein-coding genes.")
    replicates: int = Field(3, ge=2, le=500, description="Samples, or donors, in each group.")
    groups: int = Field(2, ge=2, le=10, description="Groups. All but the first carry the changes.")
    depth: int | None = Field(
        None, ge=1, le=500_000_000, description="Fragments per sample. Left out, about 1,900 for each gene."
    )
    depth_spread: float = Field(0, ge=0, le=2, description="Depths vary by up to this much on the log scale.")
    dtu_genes: int | None = Field(
        None, ge=0, description="Genes whose top two isoforms swap. Left out, 1,000 scaled to the number of genes."
    )
    min_count: float | None = Field(
        None, ge=0, description="The mean count that a gene needs to swap. Left out, 500 (50 in your own samples)."
    )
    scale: float = Field(100, ge=1, le=1e9, description="Dirichlet scale of usage: the higher, the less samples vary.")
    expression_genes: int = Field(0, ge=0, description="Genes whose level changes, 1.5-fold or more.")
    up_share: float = Field(0.5, ge=0, le=1, description="The share of those that go up.")
    poisson_share: float = Field(0, ge=0, le=1, description="The share of genes whose level has no biological noise.")
    outliers: Literal["none", "single", "random"] = Field(
        "none", description="Counts 5 to 10 times too high: one in 10% of features (single), or 5% of all (random)."
    )
    outlier_samples: int = Field(0, ge=0, description="Samples, from the last, that are far noisier than the rest.")
    batches: int = Field(1, ge=1, description="Batches, balanced over the groups.")
    batch_effect: float = Field(0.3, ge=0, le=5, description="SD of a batch's or donor's effect on log abundance.")
    donors: bool = Field(False, description="A paired design: each donor gives one sample to every group.")
    samples_per_donor: int = Field(1, ge=1, le=20, description="Visits at which each donor is sampled in a group.")
    unbalanced: bool = Field(False, description="Donors miss visits: each keeps a random number of them, at least one.")
    lanes: int = Field(1, ge=1, le=8, description="Lanes of each library, written as samples of their own.")
    missing_transcripts: float = Field(0, ge=0, le=0.9, description="The share left out of the written annotation.")
    background: float = Field(0.05, ge=0, le=0.9, description="The share of fragments that come from no transcript.")
    aligned_background: bool = Field(False, description="Spread those over the genome; otherwise they do not align.")
    decay: float = Field(0, ge=0, le=5, description="Degraded RNA: the fall in log coverage per kb from the 3' end.")
    extra_decay: float = Field(0, ge=0, le=5, description="Added to that in all groups but the first.")
    degraded_samples: int = Field(0, ge=0, description="Samples, from the last, with 0.6 more decay than the rest.")
    unspliced: float = Field(0, ge=0, le=0.5, description="The share of fragments that come from pre-mRNA.")
    extra_unspliced: float = Field(0, ge=0, le=0.4, description="Added to that in all groups but the first.")
    repeats: float = Field(0, ge=0, le=1, description="The share of genes with an exon whose reads align twice.")
    long_reads: bool = Field(False, description="One read per molecule, from its 3' end to where decay cut it.")
    read_length: int = Field(101, ge=20, le=300, description="Bases per read.")
    fragment_length: int = Field(250, ge=50, le=1000, description="Mean bases per fragment; the SD is a fifth of it.")
    single_end: bool = Field(False, description="One read per fragment.")
    strand: Literal["none", "forward", "reverse"] = Field("none", description="Strandedness of the library.")
    unsorted: bool = Field(False, description="Write reads as an aligner does, not by position.")
    sequences: bool = Field(False, description="Give reads bases and qualities even without a genome.")
    compression: int = Field(1, ge=0, le=9, description="Compression level of the BAM files.")
    seed: int = Field(0, ge=0, lt=2**63, description="The same seed gives the same files.")

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, values: Any) -> Any:
        name = values.get("preset") if isinstance(values, dict) else None
        return PRESETS[name].values | values if isinstance(name, str) and name in PRESETS else values

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.batches > self.replicates:
            raise ValueError("each batch needs a sample from every group, so use fewer batches or more replicates")
        if self.outlier_samples > self.replicates * self.groups:
            raise ValueError("there are more outlier samples than samples")
        if self.degraded_samples > self.replicates * self.groups * self.samples_per_donor:
            raise ValueError("there are more degraded samples than samples")
        if self.unbalanced and self.samples_per_donor == 1:
            raise ValueError("donors can miss visits only if there are several samples per donor")
        if self.level == "gene" and (self.output != "counts" or self.dtu_genes or self.missing_transcripts):
            raise ValueError("gene counts have no reads, isoform switches or missing transcripts")
        faults = self.decay, self.extra_decay, self.unspliced, self.extra_unspliced, self.repeats, self.long_reads
        if (any(faults) or self.degraded_samples) and self.output == "counts":
            raise ValueError("decay, unspliced RNA, repeats and long reads show in reads, so choose the output 'bam'")
        return self

    @property
    def mates(self) -> int:
        return 1 if self.single_end or self.long_reads else 2


class SimulationRecord(BaseModel):
    """What was simulated; written as simulation.json."""

    format_version: int = Field(1, le=1)
    scenario: Scenario
    genes: int
    features: int
    samples: int
    true_genes: int
    design: str
    """The formula that suits the samples."""
    notes: list[Note] = []


class Sources(BaseModel, extra="forbid", frozen=True):
    """The user's own files, in place of generated ones."""

    annotation: Path | None = Field(None, description="Gene models as GTF or GFF3, in place of generated ones.")
    profile: Path | None = Field(
        None, description="Expression to start from: a transcript count table, or a salmon, kallisto or RSEM file."
    )
    samples: Path | None = Field(
        None, description="Your study's sample sheet: its first group gives the profile, or switches are planted in it."
    )
    genome: Path | None = Field(None, description="The annotation's genome as FASTA, for the reads' bases.")


def check_sources(scenario: Scenario, *, has_samples: bool, has_models: bool, has_genome: bool) -> None:
    if scenario.plant and not has_samples:
        raise InputError("Switches are planted in your own samples. Give their sample sheet, or choose a dataset.")
    if scenario.output == "fastq" and not has_genome:
        raise InputError("FASTQ files need the reads' bases. Give a genome and its annotation, or simulate BAM files.")
    if has_genome and not has_models:
        raise InputError("The genome comes without gene models. Give its annotation too.")
