"""The introns and exons of each locus, as tables that events are joined from. Left and right are genomic."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from dtu_engine.annotation.ends import flagged_ends
from dtu_engine.annotation.models import Annotation

NOVEL = -1
"""Stands for the transcript of a row that only reads support."""
LONGEST_NOVEL_EXON = 500
LONGEST_NOVEL_EXTENSION = 200
_EXONS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class SpliceGraph:
    """Each table has a row per transcript that has the structure, with `locus` and `transcript`."""

    exons: pd.DataFrame
    """`start`, `end`."""
    introns: pd.DataFrame
    """`start`, `end`, the far ends `left` and `right` of its two exons, and whether those are the transcript's
    `leftmost` and `rightmost`, with an end that is not flagged as incomplete."""
    cassettes: pd.DataFrame
    """Inner exons from `start` to `end`, with the far ends `left` and `right` of the introns beside them."""

    @classmethod
    def of(cls, annotation: Annotation) -> Self:
        starts, ends, transcript = annotation.exon_starts, annotation.exon_ends, annotation.exon_transcript
        locus = annotation.locus_index[transcript]
        first, last = np.diff(transcript, prepend=-1) != 0, np.diff(transcript, append=-1) != 0

        def table(rows: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
            return pd.DataFrame({"locus": locus[rows], "transcript": transcript[rows]} | columns, copy=False)

        at, inner = np.flatnonzero(~last), np.flatnonzero(~first & ~last)
        incomplete, minus = flagged_ends(annotation), annotation.transcripts["strand"] == "-"
        leftmost = first & ~np.where(minus, incomplete.end, incomplete.start)[transcript]
        rightmost = last & ~np.where(minus, incomplete.start, incomplete.end)[transcript]
        flanks = {"left": starts[at], "right": ends[at + 1], "leftmost": leftmost[at], "rightmost": rightmost[at + 1]}
        return cls(
            table(np.arange(len(starts)), start=starts, end=ends),
            table(at, start=ends[at], end=starts[at + 1], **flanks),
            table(inner, start=starts[inner], end=ends[inner], left=ends[inner - 1], right=starts[inner + 1]),
        )

    def parts(self) -> Iterator[Self]:
        """Runs of whole loci, whose tables are small enough to be joined within the processor's cache."""
        edges = {0, *self.exons["locus"].iloc[::_EXONS_AT_ONCE]}
        for first, stop in pairwise([*sorted(edges), np.inf]):
            tables = self.exons, self.introns, self.cassettes
            yield type(self)(*(table[table["locus"].between(first, stop, inclusive="left")] for table in tables))

    def with_novel(self, junctions: pd.DataFrame) -> Self:
        """Add unannotated junctions (`locus`, `start`, `end`), and the exons that pairs of them enclose."""
        exons = self.exons[["locus", "start", "end"]].drop_duplicates()
        left, right = _host_exon(junctions, exons, "start"), _host_exon(junctions, exons, "end")
        novel = junctions.assign(transcript=NOVEL, left=left, right=right, leftmost=False, rightmost=False)
        introns = pd.concat([self.introns, novel], ignore_index=True)

        opens = junctions.loc[right == junctions["end"], ["locus", "end"]].rename(columns={"end": "start"})
        closes = junctions.loc[left == junctions["start"], ["locus", "start"]].rename(columns={"start": "end"})
        enclosed = opens.merge(closes).query(f"0 < end - start <= {LONGEST_NOVEL_EXON}")
        links = introns.assign(new=introns["transcript"] == NOVEL)[["locus", "start", "end", "new"]].drop_duplicates()
        cassettes = (
            pd.concat([exons, enclosed])
            .drop_duplicates()
            .merge(links.set_axis(["locus", "left", "start", "new_left"], axis=1))
            .merge(links.set_axis(["locus", "end", "right", "new_right"], axis=1))
            .query("new_left or new_right")
            .assign(transcript=NOVEL)
        )
        return type(self)(self.exons, introns, pd.concat([self.cassettes, cassettes[self.cassettes.columns]]))


def _host_exon(junctions: pd.DataFrame, exons: pd.DataFrame, side: str) -> np.ndarray:
    """The far end of the annotated exon that holds, or nearly reaches, a junction's `side`; else that site itself."""
    sign, near, far = (1, "end", "start") if side == "start" else (-1, "start", "end")
    sites = pd.DataFrame({"locus": junctions["locus"].array, "site": junctions[side].array}).reset_index()
    pairs = sites.merge(exons)
    beyond = sign * (pairs["site"] - pairs[near])
    fits = (sign * (pairs["site"] - pairs[far]) > 0) & (beyond <= LONGEST_NOVEL_EXTENSION)
    best = pairs[fits].iloc[np.argsort(beyond[fits].abs().to_numpy(), kind="stable")].drop_duplicates("index")
    hosts = junctions[side].to_numpy().copy()
    hosts[best["index"]] = best[far]
    return hosts
