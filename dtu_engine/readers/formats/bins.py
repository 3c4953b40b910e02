"""An ID and a count on each line: from DEXSeq's script, QoRTs or htseq-count."""

from pathlib import Path

import pandas as pd

from dtu_engine.annotation.rows import find_dialect, has_rows
from dtu_engine.readers.columns import BIN_ID
from dtu_engine.readers.counters import read_pairs
from dtu_engine.readers.estimates import Estimates
from dtu_engine.readers.format import Format, Head, Rank, Reading


def _bin_ids(head: Head) -> pd.Series | None:
    if not head.is_pairs:
        return None
    ids = head.table.text(head.table.columns[0]).str.replace('"', "")
    return ids if ids.str.contains(BIN_ID).mean() > 0.5 else None


def _is_qorts(head: Head) -> bool:
    return (ids := _bin_ids(head)) is not None and bool(ids.str.contains(r":[AJN]\d+$").any())


def _read_qorts(path: Path, reading: Reading) -> Estimates:
    """QoRTs puts each gene's total (`:A000`) among its bins. It becomes the denominator of their usage."""
    sample = read_pairs(path, reading)
    ids, reads = sample.features["feature_id"], sample.arrays["reads"]
    is_bin = ~ids.str.contains(r":A\d+$").to_numpy()
    gene = pd.factorize(ids.str.replace(r":[^:]*$", "", regex=True))[0]
    # QoRTs counts genes more strictly than bins, so a bin may pass its gene's total.
    totals = pd.DataFrame(reads).groupby(gene).max().to_numpy()
    sample.features = sample.features[is_bin].reset_index(drop=True)
    sample.arrays = {"reads": reads[is_bin]} | ({} if is_bin.all() else {"total": totals[gene[is_bin]]})
    return sample


def _flattened(found: list[Path], with_junctions: bool) -> list[Path]:
    flat = [path for path in found if find_dialect(path) == "flattened"]
    return [path for path in flat if has_rows(path, "splice_site") == with_junctions] or flat or found


DEXSEQ = Format(
    "dexseq",
    "DEXSeq count files",
    "sample",
    lambda head: _bin_ids(head) is not None,
    read_pairs,
    "exon",
    Rank.SPLICING,
    annotations=lambda found: _flattened(found, False),
)
QORTS = Format(
    "qorts",
    "QoRTs exon and junction counts",
    "sample",
    _is_qorts,
    _read_qorts,
    "exon-junction",
    Rank.COUNTED,
    annotations=lambda found: _flattened(found, True),
)
PAIRS = Format(
    "pairs",
    "two-column count files",
    "sample",
    lambda head: head.is_pairs,
    read_pairs,
    rank=Rank.LAST,
    options=("features",),
)
