"""Plain tables with a column per sample: counts, nf-core's merged counts, and TPM with library sizes."""

from dtu_engine.io.table import name_key
from dtu_engine.readers import columns
from dtu_engine.readers.format import Format, Head, Rank
from dtu_engine.readers.matrices import read_unscaled, table_format
from dtu_engine.readers.units import names_abundances, names_tpm


def _is_gene_table(head: Head) -> bool:
    table = head.table
    return head.is_matrix and table.columns[0] == table.find(*columns.GENE) and not table.find(*columns.FEATURE)


def _is_abundances(head: Head) -> bool:
    if head.is_pairs:
        return names_abundances(head.name) or name_key(head.table.columns[1]) == "tpm"
    return head.is_matrix and names_abundances(head.name)


_PLAIN = ("features", "id_column", "gene_column", "library_sizes")

TABLE = table_format("table", "count table", lambda head: head.is_matrix, options=_PLAIN)
GENE_TABLE = table_format(
    "gene-table", "gene-level count table", _is_gene_table, kind="gene", rank=Rank.LAST, options=_PLAIN
)
NF_CORE = table_format(
    "nf-core",
    "nf-core/rnaseq merged counts",
    lambda head: head.is_matrix and head.is_named(r"merged\.transcript_counts"),
    read=read_unscaled,
    kind="transcript",
    rank=Rank.MERGED,
    options=("scaling",),
)
TPM = table_format(
    "tpm", "TPM table", lambda head: head.is_matrix and names_tpm(head.name), rank=Rank.LAST, options=_PLAIN
)
ABUNDANCES = Format(
    "abundances",
    "TPM, FPKM or length table",
    "other",
    _is_abundances,
    refusal="holds TPM, FPKM or lengths. The tests need read counts; give those, or the quantifier's own files.",
)
