"""What the files of read counters have in common: an ID and a count on each line, and rows that sum up the rest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dtu_engine.errors import InputError
from dtu_engine.import_report import SampleReport
from dtu_engine.io.table import Table
from dtu_engine.readers import columns
from dtu_engine.readers.estimates import Estimates, read_counts
from dtu_engine.readers.format import Reading

COUNTED = "Counted in features"

_SUMMARY_ROWS = {
    "ambiguous": "Ambiguous",
    "ambiguous_readpair_position": "Mates on different chromosomes",
    "empty": "In no feature",
    "no_feature": "In no feature",
    "lowaqual": "Low mapping quality",
    "too_low_aQual": "Low mapping quality",
    "notaligned": "Not aligned",
    "not_aligned": "Not aligned",
    "alignment_not_unique": "Aligned to several places",
    "usable": None,
    "unassigned": "In no feature",
}


def split_summary(table: Table, id_column: str, count_columns: list[str]) -> tuple[Table, list[dict[str, float]]]:
    """Take out rows such as `_ambiguous`, and give their numbers per column. QoRTs writes -3 for unknown."""
    ids = table.arrow(id_column)
    is_summary, headings = np.zeros(len(table), bool), []
    for row in np.flatnonzero(pc.starts_with(ids, "_").to_numpy())[:100].tolist():
        written = ids[row].as_py()
        if (name := written.lstrip("_")) in _SUMMARY_ROWS or written.startswith("__"):
            is_summary[row] = True
            headings.append(_SUMMARY_ROWS.get(name, name.replace("_", " ").capitalize()))
    if not headings:
        return table, [{} for _ in count_columns]
    numbers = table.select(is_summary).matrix(count_columns, missing_ok=True)
    summaries = [
        {heading: float(count) for heading, count in zip(headings, column, strict=True) if heading and 0 < count < 1e15}
        for column in numbers.T
    ]
    return table.select(~is_summary), summaries


def read_pairs(path: Path, reading: Reading) -> Estimates:
    """An ID and a count on each line, with or without a header."""
    table = reading.table(path, *columns.FEATURE, *columns.GENE, "count", "counts", header=None)
    if len(table.columns) != 2:
        raise InputError(f"{path} has {len(table.columns)} columns, where an ID and a count are expected. Check it.")
    table, (summary,) = split_summary(table, table.columns[0], table.columns[1:])
    reads = read_counts(table, table.columns[1:])
    ids = table.text(table.columns[0])
    # Newer versions of DEXSeq's script write "GENE":"001".
    features = pd.DataFrame(
        {"feature_id": ids.str.replace('"', "", regex=False) if ids.str.endswith('"').any() else ids}
    )
    is_total = features["feature_id"].str.endswith(":A000").to_numpy()
    report = SampleReport(sample="", files=[str(path)], reads={COUNTED: float(reads[~is_total].sum())} | summary)
    return Estimates(features, {"reads": reads}, [report])


def place_names(features: pd.DataFrame) -> pd.Series:
    """`chrom:start-end:strand`, one-based and inclusive."""
    span = (features["start"] + 1).astype("str") + "-" + features["end"].astype("str")
    return features["chrom"] + ":" + span + ":" + features["strand"].astype("str")
