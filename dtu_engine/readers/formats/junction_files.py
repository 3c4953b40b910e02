"""One sample's junction reads: from STAR, as BED12 from regtools or TopHat, or as BED6."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError
from dtu_engine.import_report import SampleReport
from dtu_engine.io.table import Table
from dtu_engine.readers.counters import place_names
from dtu_engine.readers.estimates import Estimates, read_counts, read_spans
from dtu_engine.readers.format import Format, Head, Rank, Reading

_STRANDS = ("+", "-", ".", "?")
_TWO_BLOCKS = r"^(\d{1,9}),(\d{1,9}),?$"


def _is_star(head: Head) -> bool:
    table = head.table
    if table.has_header or len(table.columns) != 9 or not set(table.columns[1:]) <= set(head.numeric):
        return False
    start, strand, annotated = (pd.to_numeric(table.text(name), errors="coerce") for name in ("2", "4", "6"))
    return bool(strand.isin([0, 1, 2]).all() and annotated.isin([0, 1]).all() and (start % 1 == 0).all())


def _is_bed(head: Head, width: int) -> bool:
    table = head.table
    if table.has_header or len(table.columns) != width or not {"2", "3", "5"} <= set(head.numeric):
        return False
    return bool(table.text("6").isin(_STRANDS).all() and (width == 6 or (table.text("10") == "2").all()))


def _open(path: Path, reading: Reading, width: int) -> Table:
    table = reading.table(path, header=False)
    if len(table.columns) != width:
        raise InputError(f"{path} has {len(table.columns)} columns, where {width} are expected. Use it unchanged.")
    return table


def _junctions(
    table: Table, spans: np.ndarray, strands: pd.Series, reads: np.ndarray, fates: dict[str, float]
) -> Estimates:
    features = pd.DataFrame({"chrom": table.text("1"), "strand": strands.where(strands.isin(["+", "-"]), ".")})
    features[["start", "end"]] = spans
    features["feature_id"] = place_names(features)
    report = SampleReport(sample="", files=[str(table.path)], reads=fates)
    return Estimates(features, {"reads": reads}, [report], "junction", True)


def _read_star(path: Path, reading: Reading) -> Estimates:
    """The uniquely mapped reads of each junction. The file's own 'annotated' flag is unreliable after two passes."""
    table = _open(path, reading, 9)
    counts, strands = read_counts(table, ["7", "8"]), pd.Series(table.numbers("4")).map({1: "+", 2: "-"})
    fates = {"Junction reads, uniquely mapped": counts[:, 0].sum(), "Junction reads, multi-mapped": counts[:, 1].sum()}
    return _junctions(table, read_spans(table, "2", "3"), strands, counts[:, :1], fates)


def _read_bed(path: Path, reading: Reading, width: int) -> Estimates:
    """The score is the count. In BED6 the span is the intron; in BED12 the intron lies between the two blocks."""
    table = _open(path, reading, width)
    spans, reads = read_spans(table, "2", "3", first=0), read_counts(table, ["5"])
    if width == 12:
        blocks = table.text("11").str.extract(_TWO_BLOCKS).astype(float).to_numpy()
        if (bad := ~(blocks.sum(axis=1) < spans[:, 1] - spans[:, 0])).any():
            raise table.error(bad.argmax(), "11", "is not the two anchors of a junction. Use the file unchanged")
        spans += blocks.astype(np.int64) * [1, -1]
    sample = _junctions(table, spans, table.text("6"), reads, {"Junction reads": reads.sum()})
    # TopHat and files joined from several runs list an intron once for each pair of anchors.
    row, ids = pd.factorize(sample.features["feature_id"])
    if len(ids) < len(row):
        sample.features = sample.features.drop_duplicates("feature_id", ignore_index=True)
        sample.arrays["reads"] = np.bincount(row, reads[:, 0])[:, None]
    return sample


_junction_format = functools.partial(Format, role="sample", kind="junction", rank=Rank.PARTIAL, omits_zeros=True)

STAR = _junction_format("star", "STAR junctions", recognise=_is_star, read=_read_star)
BED12 = _junction_format(
    "regtools",
    "regtools or TopHat junctions",
    recognise=functools.partial(_is_bed, width=12),
    read=functools.partial(_read_bed, width=12),
)
BED6 = _junction_format(
    "junction-bed",
    "junctions in BED format",
    recognise=functools.partial(_is_bed, width=6),
    read=functools.partial(_read_bed, width=6),
)
