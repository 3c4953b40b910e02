"""StringTie's `t_data.ctab`, and the count matrix of its script prepDE.py."""

from pathlib import Path

from dtu_engine.readers.estimates import Estimates, read_spans
from dtu_engine.readers.format import Format, Rank, Reading
from dtu_engine.readers.matrices import read_unscaled, table_format
from dtu_engine.readers.quantifiers import finish, read_columns
from dtu_engine.readers.questions import Question

_HEADER = ("t_name", "cov", "FPKM", "length")


def _read(path: Path, reading: Reading) -> Estimates:
    """Reads are coverage times length over the read length, as in prepDE.py and in tximport."""
    if reading.options.read_length is None:
        raise Question(
            f"{path} holds StringTie's coverage, and turning that into counts needs the read length, "
            "which the file does not state. Set it, as in --read-length 100.",
            "read_length",
        )
    table, sample = read_columns(path, reading, "t_name", reads="cov", abundance="FPKM", length="length")
    sample.arrays["reads"] *= sample.arrays["length"] / reading.options.read_length
    for name, column in (("gene_id", "gene_id"), ("gene_name", "gene_name"), ("chrom", "chr"), ("strand", "strand")):
        sample.features[name] = table.text(table.require(column))
    sample.features["gene_name"] = sample.features["gene_name"].replace(".", "")
    sample.features[["start", "end"]] = read_spans(table, table.require("start"), table.require("end"))
    return finish(sample)


def is_of_one_sample(annotation: Path) -> bool:
    """StringTie writes a GTF beside each sample's tables."""
    return any(annotation.parent.glob("t_data.ctab*"))


def _annotations(found: list[Path]) -> list[Path]:
    return [path for path in found if not is_of_one_sample(path)] or found[:1]


STRINGTIE = Format(
    "stringtie",
    "StringTie",
    "sample",
    lambda head: head.has(*_HEADER),
    _read,
    "transcript",
    Rank.PARTIAL,
    _HEADER,
    ("scaling", "read_length"),
    annotations=_annotations,
)
TABLE = table_format(
    "stringtie-table",
    "StringTie count matrix",
    lambda head: head.is_matrix and head.is_named("transcript_count_matrix"),
    read=read_unscaled,
    kind="transcript",
    annotations=_annotations,
)
