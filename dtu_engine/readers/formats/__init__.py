"""Every kind of file that a study may hold. A new format is a module here and an entry in `FORMATS`."""

from pathlib import Path

from dtu_engine.errors import InputError
from dtu_engine.import_report import ImportReport
from dtu_engine.readers import columns
from dtu_engine.readers.format import Format, Head
from dtu_engine.readers.formats import (
    alignments,
    anndata,
    bins,
    fastq,
    featurecounts,
    isoquant,
    junction_files,
    kallisto,
    leafcutter,
    long_read_tables,
    matrix_market,
    oarfish,
    references,
    rmats,
    rsem,
    salmon,
    stringtie,
    tables,
)

FORMATS = (
    # A file is of the first format that recognises it. Those that are no tables come first.
    alignments.ALIGNMENTS,
    anndata.H5AD,
    matrix_market.BAMBU_SPARSE,
    matrix_market.MATRIX_MARKET,
    fastq.FASTQ,
    references.FASTA,
    *references.ANNOTATIONS,
    # By the columns that a tool writes.
    rsem.GENE_ESTIMATES,
    salmon.SALMON,
    kallisto.KALLISTO,
    rsem.RSEM,
    oarfish.OARFISH,
    stringtie.STRINGTIE,
    featurecounts.BIOTYPES,
    featurecounts.ONE_SAMPLE,
    featurecounts.TABLE,
    rmats.RMATS,
    references.BY_PRODUCT,
    leafcutter.LEAFCUTTER,
    junction_files.STAR,
    junction_files.BED12,
    junction_files.BED6,
    long_read_tables.TALON,
    long_read_tables.ESPRESSO,
    references.CLASSIFICATION,
    references.SHEET,
    # By their shape and name.
    tables.TPM,
    tables.ABUNDANCES,
    bins.QORTS,
    bins.DEXSEQ,
    isoquant.OWN_MODELS,
    isoquant.ONE_SAMPLE,
    bins.PAIRS,
    isoquant.TABLE,
    long_read_tables.BAMBU,
    long_read_tables.FLAIR,
    long_read_tables.FLAMES,
    tables.NF_CORE,
    stringtie.TABLE,
    tables.GENE_TABLE,
    tables.TABLE,
    references.GENE_MAP,
    references.POSSIBLE_SHEET,
    references.UNKNOWN,
)

_EXPECTED = frozenset(
    (*columns.FEATURE, *columns.GENE, *columns.GENE_NAME, *columns.SAMPLE[:3], *columns.CONDITION)
).union(*(entry.header for entry in FORMATS))


def identify(path: Path) -> Format:
    """What a file holds, from its first bytes. Raises InputError only if those cannot be read."""
    head = Head(path, _EXPECTED)
    return next(entry for entry in FORMATS if entry.recognise(head))


def has_long_reads(report: ImportReport) -> bool:
    """By the tool that counted them, or by the alignments."""
    counted = any(entry.long_reads and entry.label == report.format for entry in FORMATS)
    return counted or any(sample.layout == "long reads" for sample in report.samples)


def identify_sample(path: Path) -> Format:
    """The format of one sample's file; anything else is refused with the cause."""
    found = identify(path)
    if found.refusal:
        raise InputError(f"{path} {found.refusal}")
    if found.role == "counts":
        raise InputError(f"{path} holds several samples. Give it as the count table, not as one sample's path.")
    if found.role != "sample":
        what = f"is a {found.label}, not" if found.label else "is not recognised as"
        raise InputError(
            f"{path} {what} one sample's reads or counts. Give a BAM or FASTQ file, or the unchanged output of "
            "salmon, kallisto, RSEM, StringTie, oarfish, IsoQuant, featureCounts, DEXSeq, QoRTs, STAR or regtools."
        )
    return found
