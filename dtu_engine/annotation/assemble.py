"""Putting loose exons and coding rows together into an Annotation."""

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation

_COLUMNS = [
    *("transcript_id", "transcript_name", "gene_id", "gene_name", "gene_biotype", "transcript_biotype"),
    *("chrom", "strand", "cds_start", "cds_end"),
]
_BEYOND = 1 << 40
"""Above any position, so that a transcript's number and a position fit into one sort key."""


def first_filled(column: pd.Series, group: np.ndarray) -> pd.Series:
    """For each group, numbered from 0, its first text that is not empty (else the empty text)."""
    chosen = np.empty(group.max() + 1, np.int64)
    chosen[group] = np.arange(len(group))
    filled = np.flatnonzero((column != "").to_numpy())[::-1]
    chosen[group[filled]] = filled
    return column.take(chosen).reset_index(drop=True)


def assemble(
    transcripts: pd.DataFrame,
    owner: np.ndarray,
    coding: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    join_adjacent: bool = False,
    phases: np.ndarray | None = None,
) -> Annotation:
    """Build gene models from parts in any order; `owner` is the row of `transcripts` of each.

    A part is an exon, or where `coding` is set, a CDS row or stop codon. With `phases`, the column `cds_phase`
    is that of each transcript's first coding part.

    Transcripts without parts are dropped, and those with coding rows alone get these as exons. Exons of one
    transcript that overlap are joined. Text columns that `transcripts` lacks are left empty.
    """
    count = len(transcripts)
    cds_start, cds_end = np.full(count, _BEYOND), np.full(count, -1)
    np.minimum.at(cds_start, owner[coding], starts[coding])
    np.maximum.at(cds_end, owner[coding], ends[coding])
    cds_phase = np.zeros(count, np.int64)
    if phases is not None:
        at = np.flatnonzero(phases)
        minus = (transcripts["strand"] == "-").to_numpy()[owner[at]]
        at = at[np.where(minus, ends[at] == cds_end[owner[at]], starts[at] == cds_start[owner[at]])]
        cds_phase[owner[at]] = phases[at]
    has_exons = np.bincount(owner[~coding], minlength=count) > 0
    exons = ~coding | ~has_exons[owner]

    kept = np.flatnonzero(has_exons | (cds_end >= 0))
    kept = kept[np.argsort(pd.factorize(transcripts["gene_id"].take(kept))[0], kind="stable")]
    rank = np.zeros(count, np.int64)
    rank[kept] = np.arange(len(kept))
    shift = rank[owner[exons]] * _BEYOND
    starts, ends = starts[exons] + shift, ends[exons] + shift
    # A stop codon continues the coding row before it.
    touching = (coding[exons] | join_adjacent).astype(np.int64)
    order = np.argsort(starts, kind="stable")
    starts, reach = starts[order], np.maximum.accumulate(ends[order])
    first = np.flatnonzero(np.append(True, starts[1:] >= reach[:-1] + touching[order][1:]))
    starts, ends = starts[first], reach[np.append(first[1:], len(reach)) - 1]

    table = transcripts.assign(cds_start=np.where(cds_end < 0, -1, cds_start), cds_end=cds_end)
    if phases is not None:
        table["cds_phase"] = cds_phase
    table = table.assign(**{name: "" for name in _COLUMNS if name not in table}).take(kept).reset_index(drop=True)
    table = table[_COLUMNS + [name for name in table if name not in _COLUMNS]]
    table["transcript_id"] = _unique_ids(table["transcript_id"], table["chrom"])
    offsets = np.searchsorted(starts, np.arange(len(kept) + 1) * _BEYOND)
    return Annotation(table, offsets, starts % _BEYOND, ends % _BEYOND)


def _unique_ids(ids: pd.Series, chrom: pd.Series) -> pd.Series:
    """Number the copies of an ID. The plain ID stays with the first copy on a main chromosome."""
    while (repeated := ids.duplicated(keep=False)).any():
        minor = chrom[repeated].str.contains(r"^chr.*_|^N[TW]_|^CHR_|^(?:chr)?Y$").sort_values(kind="stable")
        copies = ids[minor.index]
        number = copies.groupby(copies, sort=False).cumcount()
        ids = ids.copy()
        ids[number.index[number > 0]] = (copies + "_dup" + number.astype("str"))[number > 0]
    return ids
