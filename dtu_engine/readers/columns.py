"""The names under which tools and people write the columns that we need. Case and punctuation are ignored."""

import re

from dtu_engine.io.table import ROW_NAMES, Table

BIN_ID = r":[AEJN]?\d{3,}$"
SHEET_NAME = r"sample|design|meta|coldata"

SAMPLE = ("sample", "sample_id", "sample_name", "samples", "name", "names", "run", "id", "library")
CONDITION = ("condition", "conditions", "group", "group_id", "groups")
PATH = ("path", "paths", "file_path", "fastq_1", "bam", "file", "files", "file_name")
MATE = ("path_2", "fastq_2")

TRANSCRIPT = (
    *("transcript_id", "tx", "tx_id", "tx_name", "target_id", "isoform_id", "transcript", "isoform", "enstxp"),
    *("ensembl_transcript_id", "ensembl_transcript_id_version", "transcript_stable_id", "transcript_stable_id_version"),
)
FEATURE = ("feature_id", "feature", *TRANSCRIPT, "exon_id", "bin_id", "junction_id")
GENE = (
    *("gene_id", "ensembl_gene_id", "ensembl_gene_id_version", "gene_stable_id", "gene_stable_id_version"),
    *("ens_gene", "ensgene", "associated_gene", "gene", "group_id"),
)
GENE_NAME = ("gene_name", "gene_symbol", "symbol", "external_gene_name", "ext_gene", "hgnc_symbol")
ROW_LABELS = (ROW_NAMES, "X", "Unnamed: 0", "...1", "V1", "index")
"""What R and pandas call a first column that had no name."""
UNNAMED_ID = ("id", "name", *ROW_LABELS)

CELL = ("cell_barcode", "barcode", "barcodes", "cell_id", "cell", "cell_name")
DONOR = ("donor", "donor_id", "individual", "patient", "patient_id", "subject", "subject_id", "mouse", "animal", "ind")
LIBRARY = ("sample", "sample_id", "sample_name")
CELL_TYPE = ("cell_type", "cell_types", "cell_ontology_class", "cell_annotation")
CELL_CONDITION = (*CONDITION, "treatment", "stim", "genotype", "disease")

DESCRIPTIONS = {
    "gene_name": GENE_NAME,
    "feature_name": ("feature_name", "transcript_name"),
    "chrom": ("chrom", "chr", "chromosome", "seqnames"),
    "start": ("start",),
    "end": ("end",),
    "strand": ("strand",),
    "feature_type": ("feature_type",),
    "novel": ("novel",),
    "transcripts": ("transcripts",),
}
"""The optional columns of a count table, by the name that they get."""

NOT_SAMPLES = ("length", "width", "description", "biotype", "gene_biotype", "gene_type", "transcript_id(s)")


def is_numeric(table: Table, column: str) -> bool:
    """Whether the first cells are numbers. The very first may be a header that was not recognised."""
    cells = table.arrow(column).slice(0 if table.has_header or len(table) == 1 else 1, 20).to_pylist()
    return 2 * sum(bool(re.fullmatch(r"[-+]?\d[\d.,'\s]*([eE][-+]?\d+)?", cell)) for cell in cells) > len(cells)
