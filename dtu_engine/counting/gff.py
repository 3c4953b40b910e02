"""Counting bins as the flattened GFF that DEXSeq reads."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dtu_engine.catalog.entries import FeatureKind
from dtu_engine.counting.arrays import as_text, concatenated, pick, run_starts
from dtu_engine.counts import Counts
from dtu_engine.errors import InputError

_KINDS = pd.Series(["exonic_part", "splice_site", "novel_splice_site"])
_LOCI_AT_ONCE = 4000


def check_flattenable(kind: FeatureKind, has_coordinates: bool = True) -> None:
    if kind not in ("exon", "exon-junction", "junction") or not has_coordinates:
        raise InputError("A flattened GFF holds exon or junction bins with coordinates. Choose such bins to get one.")


def write_flattened_gff(counts: Counts, path: Path) -> None:
    """Write an `aggregate_gene` row for each locus, then its bins as `exonic_part` or, like QoRTs, `splice_site`."""
    check_flattenable(counts.kind, "chrom" in counts.features)
    bins = counts.features[counts.features["start"].notna()]
    locus = bins.groupby(["gene_id", "chrom", "strand"], sort=False).ngroup().to_numpy()
    if (np.diff(locus) < 0).any():
        bins, locus = bins.iloc[np.argsort(locus, kind="stable")], np.sort(locus)
    bounds = np.append(np.flatnonzero(run_starts(locus)), len(locus))
    with path.open("wb") as file:
        for first in range(0, len(bounds) - 1, _LOCI_AT_ONCE):
            own = bounds[first : first + _LOCI_AT_ONCE + 1]
            file.write(_text(bins.iloc[own[0] : own[-1]].reset_index(drop=True), own[:-1] - own[0]))


def _text(bins: pd.DataFrame, heads: np.ndarray) -> pa.Buffer:
    """The lines of whole loci, given the first row of each."""
    starts, ends = bins["start"].to_numpy(np.int64), bins["end"].to_numpy(np.int64)
    spans = np.minimum.reduceat(starts, heads), np.maximum.reduceat(ends, heads)
    genes = _lines(bins.iloc[heads], "aggregate_gene", *spans, "\n")
    blank = pd.Series("", index=bins.index, dtype="str")
    novel = bins["novel"].to_numpy(bool) if "novel" in bins else False
    kinds = pick(_KINDS, np.where(novel, 2, bins.get("feature_type", blank) == "junction"))
    numbers = bins["feature_id"].str.replace(r".*:[EJN]?", "", regex=True)
    transcripts = bins.get("transcripts", blank).fillna("").str.replace(",", "+", regex=False)
    parts = _lines(bins, kinds, starts, ends, '; transcripts "', transcripts, '"; exonic_part_number "', numbers, '"\n')
    order = np.insert(len(heads) + np.arange(len(bins)), heads, np.arange(len(heads)))
    lines = pa.concat_arrays([pa.array(genes), pa.array(parts)]).take(order)
    _, offsets, letters = lines.buffers()
    return letters[: np.frombuffer(offsets, np.int64)[len(lines)]]


def _lines(
    rows: pd.DataFrame, kind: str | pd.Series, starts: np.ndarray, ends: np.ndarray, *rest: str | pd.Series
) -> pd.Series:
    chrom, strand = rows["chrom"].astype("str"), rows["strand"].astype("str")
    place = as_text(starts + 1), "\t", as_text(ends), "\t.\t", strand
    return concatenated(chrom, "\tdtu\t", kind, "\t", *place, '\t.\tgene_id "', rows["gene_id"], '"', *rest)
