"""LeafCutter's `perind_numers.counts`, or `perind.counts`, whose cells are a junction's reads over its cluster's."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from dtu_engine.io.table import Table
from dtu_engine.readers.counters import place_names
from dtu_engine.readers.estimates import Estimates
from dtu_engine.readers.format import Head, Rank, Reading
from dtu_engine.readers.matrices import open_matrix, read_matrix, table_format

_JUNCTION = r"^(?P<chrom>.+):(?P<start>\d{1,12}):(?P<end>\d{1,12}):(?P<cluster>clu_\d+(?:_(?P<strand>[^:]+))?)(?::.*)?$"


def _recognise(head: Head) -> bool:
    return bool(head.table.text(head.table.columns[0]).str.contains(r":\d+:\d+:clu_\d+").mean() >= 0.5)


def _open(path: Path, reading: Reading) -> Table:
    table = open_matrix(path, reading)
    reads = [pc.list_element(pc.split_pattern(cells, "/", max_splits=1), 0) for cells in table.cells[1:]]
    return replace(table, columns=["feature_id", *table.columns[1:]], cells=[table.cells[0], *reads])


def _read(table: Table, reading: Reading) -> Estimates:
    """A name has the last base of one exon and the first of the next, one-based."""
    estimates = read_matrix(table, reading)
    parts = table.text("feature_id").str.extract(_JUNCTION)
    if (bad := parts["chrom"].isna()).any():
        raise table.error(bad.argmax(), "feature_id", "is not written chrom:start:end:cluster. Use the file unchanged")
    features = pd.DataFrame({"chrom": parts["chrom"], "start": parts["start"].astype(int)})
    features["end"] = parts["end"].astype(int) - 1
    features["strand"] = parts["strand"].where(parts["strand"].isin(["+", "-"]), ".")
    features["cluster"] = parts["chrom"] + ":" + parts["cluster"]
    names = place_names(features)
    features["feature_id"] = names.mask(names.duplicated(), table.text("feature_id"))
    estimates.features, estimates.shared_reads = features, True
    return estimates


LEAFCUTTER = table_format(
    "leafcutter", "LeafCutter counts", _recognise, _open, _read, kind="junction", rank=Rank.SPLICING
)
