"""RSEM's `.isoforms.results`, and the gene-level files that RSEM and other tools write beside their isoforms."""

from pathlib import Path

from dtu_engine.readers.estimates import Estimates
from dtu_engine.readers.format import Format, Head, Rank, Reading
from dtu_engine.readers.quantifiers import finish, read_columns

_HEADER = ("transcript_id", "effective_length", "expected_count", "TPM")
_OF_GENES = ("gene_id", "transcript_id(s)", "expected_count")


def _read(path: Path, reading: Reading) -> Estimates:
    names = {"reads": "expected_count", "abundance": "TPM", "length": "effective_length"}
    table, sample = read_columns(path, reading, "transcript_id", **names)
    sample.features["gene_id"] = table.text(table.require("gene_id"))
    return finish(sample)


def _is_of_genes(head: Head) -> bool:
    by_isoquant = head.is_named("gene_counts") and head.has("feature_id", "count")
    return head.has(*_OF_GENES) or head.is_named(r"\.genes\.sf$|readspergene") or by_isoquant


RSEM = Format(
    "rsem",
    "RSEM",
    "sample",
    lambda head: head.has(*_HEADER),
    _read,
    "transcript",
    Rank.QUANTIFIED,
    _HEADER,
    ("scaling",),
)
GENE_ESTIMATES = Format(
    "gene-estimates",
    "gene-level estimates",
    "other",
    _is_of_genes,
    header=_OF_GENES,
    refusal="holds gene-level estimates, which say nothing about isoforms. Use the transcript-level file beside it "
    "(such as quant.sf, .isoforms.results or .transcript_counts.tsv).",
)
