"""The formats that hold a study's reads, and telling from its content what a file is."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dtu_engine.annotation.rows import find_dialect
from dtu_engine.catalog.entries import FeatureKind
from dtu_engine.errors import InputError
from dtu_engine.io.files import plain_name, read_head
from dtu_engine.io.table import Table, name_key, read_table
from dtu_engine.readers import columns

Role = Literal["sample", "counts", "sheet", "annotation", "tx2gene", "transcriptome", "other"]


@dataclass(frozen=True)
class Format:
    key: str
    label: str
    role: Role
    kind: FeatureKind = "unknown"
    long_reads: bool = False
    omits_zeros: bool = False
    """Whether a feature without reads in a sample is left out, or left empty."""


FORMATS = {
    entry.key: entry
    for entry in (
        # A folder with several of these offers them in this order.
        Format("salmon", "salmon", "sample", "transcript"),
        Format("kallisto", "kallisto", "sample", "transcript"),
        Format("rsem", "RSEM", "sample", "transcript"),
        Format("oarfish", "oarfish", "sample", "transcript", long_reads=True),
        Format("bambu", "bambu", "counts", "transcript", long_reads=True),
        Format("isoquant-table", "IsoQuant grouped counts", "counts", "transcript", long_reads=True, omits_zeros=True),
        Format("isoquant", "IsoQuant", "sample", "transcript", long_reads=True, omits_zeros=True),
        Format("nf-core", "nf-core/rnaseq merged counts", "counts", "transcript"),
        Format("alignments", "alignments", "sample"),
        Format("dexseq", "DEXSeq count files", "sample", "exon"),
        Format("qorts", "QoRTs exon and junction counts", "sample", "exon-junction"),
        Format("stringtie-table", "StringTie count matrix", "counts", "transcript"),
        Format("table", "count table", "counts"),
        Format("featurecounts-table", "featureCounts", "counts"),
        Format("featurecounts", "featureCounts, a file per sample", "sample"),
        Format("stringtie", "StringTie", "sample", "transcript"),
        Format("star", "STAR junctions", "sample", "junction", omits_zeros=True),
        Format("fastq", "FASTQ, quantified by kallisto", "sample", "transcript"),
        Format("gene-table", "gene-level count table", "counts", "gene"),
        Format("pairs", "two-column count files", "sample"),
        Format("sheet", "sample sheet", "sheet"),
        Format("gtf", "GTF", "annotation"),
        Format("gff3", "GFF3", "annotation"),
        Format("flattened", "flattened GFF", "annotation"),
        Format("tx2gene", "gene map", "tx2gene"),
        Format("fasta", "FASTA", "transcriptome"),
        Format("gene-estimates", "gene-level estimates", "other"),
        Format("own-models", "IsoQuant counts of one run's own transcript models", "other"),
        Format("biotypes", "featureCounts biotype summary", "other"),
        Format("abundances", "TPM, FPKM or length table", "other"),
        Format("unknown", "", "other"),
    )
}

BIN_ID = r":[AEJN]?\d{3,}$"
FEATURECOUNTS_COLUMNS = ("Geneid", "Chr", "Start", "End", "Strand", "Length")

_HEADERS = {
    "salmon": ("Name", "EffectiveLength", "TPM", "NumReads"),
    "kallisto": ("target_id", "eff_length", "est_counts", "tpm"),
    "gene-estimates": ("gene_id", "transcript_id(s)", "expected_count"),
    "rsem": ("transcript_id", "effective_length", "expected_count", "TPM"),
    "oarfish": ("tname", "len", "num_reads"),
    "stringtie": ("t_name", "cov", "FPKM", "length"),
    "featurecounts": FEATURECOUNTS_COLUMNS,
}
_EXPECTED = {
    *(name for names in _HEADERS.values() for name in names),
    *(*columns.FEATURE, *columns.GENE, *columns.GENE_NAME, "sample", "sample_id", *columns.CONDITION),
}
_NOT_COUNTS = re.compile(r"(?:^|[._ -])(?:tpm|fpkm|rpkm|cpm|lengths)(?:[._ -]|$)", re.IGNORECASE)


def identify(path: Path) -> Format:
    """What a file holds, from its first bytes. Raises InputError only if those cannot be read."""
    head = read_head(path, 4096)
    if head.startswith((b"BAM\1", b"CRAM")) or re.match(rb"@(HD|SQ|PG|RG|CO)\t", head):
        return FORMATS["alignments"]
    if plain_name(path).lower().endswith((".bam", ".sam", ".cram")):
        return FORMATS["alignments"]  # Their reader explains what is wrong with them.
    if head.startswith(b"\x89HDF"):
        return FORMATS["kallisto" if path.suffix == ".h5" else "unknown"]
    if head.startswith((b"@", b">")):
        return FORMATS["fastq" if head.startswith(b"@") else "fasta"]
    if dialect := find_dialect(path):
        return FORMATS[dialect]
    return FORMATS[_identify_table(read_table(path, _EXPECTED, header=None, peek=True))]


def names_abundances(name: str) -> bool:
    """Whether a file or column name says that it holds TPM, FPKM, CPM or lengths."""
    return bool(_NOT_COUNTS.search(name)) and not re.search("scaled|count", name, re.IGNORECASE)


def _identify_table(table: Table) -> str:
    name = plain_name(table.path).lower()
    for key, header in _HEADERS.items():
        if all(table.find(column) for column in header):
            if key == "featurecounts":
                return _identify_featurecounts(table)
            return "gene-estimates" if name.endswith(".genes.sf") else key
    numeric = [column for column in table.columns if _is_numeric(table, column)]
    if "readspergene" in name or not len(table) or name.endswith(".ctab"):
        return "gene-estimates" if "readspergene" in name else "unknown"
    if not table.has_header and len(table.columns) == 9 and set(table.columns[1:]) <= set(numeric):
        is_star = table.text("4").isin(["0", "1", "2"]).all() and (table.text("6").isin(["0", "1"])).all()
        if is_star and table.text("2").str.isdigit().all():
            return "star"
    if _is_sheet(table, name):
        return "sheet"
    if len(table.columns) == 2 and numeric[-1:] == table.columns[1:]:
        return _identify_pairs(table, name)
    if table.find("feature_id") and table.find("group_id") and table.find("count"):
        return "isoquant-table" if "transcript" in name else "unknown"
    if len([column for column in numeric if column != table.columns[0]]) >= 2:
        return _identify_matrix(table, name)
    named = table.find(*columns.TRANSCRIPT) and table.find(*columns.GENE, *columns.GENE_NAME)
    by_name = re.search(r"t(x|r|ranscripts?)?[_-]?(2|to)[_-]?g|gene_?trans_?map|gene_?map", name)
    return "tx2gene" if len(table.columns) > 1 and (named or by_name) else "unknown"


def _is_numeric(table: Table, column: str) -> bool:
    """Whether the first cells are numbers. The very first may be a header that was not recognised."""
    cells = table.arrow(column).slice(0 if table.has_header or len(table) == 1 else 1, 20).to_pylist()
    return 2 * sum(bool(re.fullmatch(r"[-+]?\d[\d.,'\s]*([eE][-+]?\d+)?", cell)) for cell in cells) > len(cells)


def _is_sheet(table: Table, name: str) -> bool:
    if table.find(*columns.FEATURE, *columns.GENE[:-1]):
        return False
    if table.find("condition") or table.find(*columns.SAMPLE[:3]):
        return bool(table.find(*columns.CONDITION, *columns.PATH) or re.search("sample|design|meta|coldata", name))
    return bool(table.find(*columns.CONDITION) and table.find(*columns.SAMPLE, *columns.UNNAMED_ID))


def _identify_featurecounts(table: Table) -> str:
    if re.search(r'"-g" "\w*(biotype|_type)"', " ".join(table.preamble)):
        return "biotypes"
    samples = [column for column in table.columns[6:] if _is_numeric(table, column)]
    return "featurecounts" if len(samples) == 1 else "featurecounts-table"


def _identify_pairs(table: Table, name: str) -> str:
    if names_abundances(name) or name_key(table.columns[1]) == "tpm":
        return "abundances"
    ids = table.text(table.columns[0]).str.replace('"', "")
    if ids.str.contains(BIN_ID).mean() > 0.5:
        return "qorts" if ids.str.contains(r":[AJN]\d+$").any() else "dexseq"
    if table.find("feature_id") and table.find("count"):
        if "gene_counts" in name:
            return "gene-estimates"
        return "own-models" if re.search("transcript_model|discovered_", name) else "isoquant"
    return "pairs"


def _identify_matrix(table: Table, name: str) -> str:
    if table.find("p_value", "pval", "padj", "q_value", "fdr", "status", "p.adjust"):
        return "unknown"
    if names_abundances(name):
        return "abundances"
    if {"TXNAME", "GENEID"} <= set(table.columns):
        return "bambu"
    is_combined = name.startswith("combined_transcript_counts") and table.columns[0] == "feature_id"
    if is_combined or re.search(r"transcript(_model)?_grouped(_\w+)?_counts", name):
        return "isoquant-table"
    if "merged.transcript_counts" in name:
        return "nf-core"
    if "transcript_count_matrix" in name:
        return "stringtie-table"
    has_genes_only = table.find(*columns.GENE) and table.columns[0] == table.find(*columns.GENE)
    return "gene-table" if has_genes_only and not table.find(*columns.FEATURE) else "table"


def identify_sample(path: Path) -> Format:
    """The format of one sample's file; anything else is refused with the cause."""
    found = identify(path)
    if found.key == "gene-estimates":
        raise InputError(
            f"{path} holds gene-level estimates, which say nothing about isoforms. Use the transcript-level file "
            "beside it (such as quant.sf, .isoforms.results or .transcript_counts.tsv)."
        )
    if found.key == "own-models":
        raise InputError(
            f"{path} counts the transcripts that IsoQuant found in this sample alone, so other samples lack them or "
            "name them otherwise. Use .transcript_counts.tsv, or the grouped counts of one run on all samples."
        )
    if found.role == "counts":
        raise InputError(f"{path} holds several samples. Give it as the count table, not as one sample's path.")
    if found.role != "sample":
        what = f"is a {found.label}, not" if found.label else "is not recognised as"
        raise InputError(
            f"{path} {what} one sample's reads or counts. Give a BAM or FASTQ file, or the unchanged output of "
            "salmon, kallisto, RSEM, StringTie, oarfish, IsoQuant, featureCounts, DEXSeq, QoRTs or STAR."
        )
    return found
