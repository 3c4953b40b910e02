"""The files that go with the counts: sheets, annotations, gene maps and sequences."""

from dtu_engine.annotation.rows import find_dialect
from dtu_engine.readers import columns
from dtu_engine.readers.format import Format, Head

_GENE_MAP_NAME = r"t(x|r|ranscripts?)?[_-]?(2|to)[_-]?g|gene_?trans_?map|gene_?map"
_OF_RESULTS = ("p_value", "pval", "padj", "q_value", "fdr", "p.adjust")


def _annotation(dialect: str, label: str) -> Format:
    def recognise(head: Head) -> bool:
        may_be = head.start.startswith(b"#") or head.start.count(b"\t") >= 8
        return may_be and not head.is_hdf5 and find_dialect(head.path) == dialect

    return Format(dialect, label, "annotation", recognise)


def _is_by_product(head: Head) -> object:
    """No rows, a row per read, or the results of a test."""
    table = head.table
    if not len(table) or head.is_named(r"\.ctab$") or table.find("read_id", "read_name"):
        return True
    return head.is_matrix and (table.find(*_OF_RESULTS) or (table.find("status") and not _may_be_sheet(head)))


def _may_be_sheet(head: Head) -> object:
    table = head.table
    names = table.find(*columns.SAMPLE, *columns.UNNAMED_ID, *columns.CONDITION)
    return names and not table.find(*columns.FEATURE, *columns.GENE[:-1])


def _is_sheet(head: Head) -> object:
    table = head.table
    if not _may_be_sheet(head):
        return False
    if table.find("condition", *columns.SAMPLE[:3]):
        return table.find(*columns.CONDITION, *columns.PATH) or head.is_named(columns.SHEET_NAME)
    return table.find(*columns.CONDITION) and table.find(*columns.SAMPLE, *columns.UNNAMED_ID)


def _is_possible_sheet(head: Head) -> object:
    """Headed in words of its own, such as `SampleName, Genotype`."""
    table = head.table
    has_labels = len(table.columns) - len(head.numeric) > 1
    return has_labels and (table.find(*columns.SAMPLE[:3]) or head.is_named(columns.SHEET_NAME))


def _is_gene_map(head: Head) -> object:
    table = head.table
    named = table.find(*columns.TRANSCRIPT) and table.find(*columns.GENE, *columns.GENE_NAME)
    return len(table.columns) > 1 and (named or head.is_named(_GENE_MAP_NAME))


FLATTENED = _annotation("flattened", "flattened GFF")
ANNOTATIONS = (_annotation("gtf", "GTF"), _annotation("gff3", "GFF3"), FLATTENED)
FASTA = Format("fasta", "FASTA", "transcriptome", lambda head: head.start.startswith(b">"))
SHEET = Format("sheet", "sample sheet", "sheet", _is_sheet)
POSSIBLE_SHEET = Format("possible-sheet", "sample sheet", "sheet", _is_possible_sheet)
GENE_MAP = Format("tx2gene", "gene map", "tx2gene", _is_gene_map)
CLASSIFICATION = Format(
    "sqanti", "SQANTI classification", "tx2gene", lambda head: head.has("isoform", "associated_gene")
)
BY_PRODUCT = Format("by-product", "", "other", _is_by_product, header=("read_id", *_OF_RESULTS))
UNKNOWN = Format("unknown", "", "other", lambda head: True)
