"""The seven kinds of local event, defined and named as by SUPPA (Alamancos et al. 2015).

An event has two forms. The included one keeps the exon, the longer exon, the intron, or the left one (on the genome)
of two mutually exclusive, first or last exons.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.counting.arrays import Lists, as_text, pick
from dtu_engine.events.graph import NOVEL, SpliceGraph

ABSENT = -1
FORMS = ("inclusion", "exclusion")


@dataclass(frozen=True, eq=False)
class Events:
    """In the order of their loci. The first axis of the arrays is the form: included, then excluded."""

    features: pd.DataFrame
    """As for Counts."""
    locus: np.ndarray
    introns: np.ndarray
    """Forms by events by 2 introns by start and end; ABSENT where a form has fewer."""
    bodies: np.ndarray
    """Forms by events by start and end of the bases that only this form has, or ABSENT."""
    transcripts: tuple[Lists, Lists]
    """For each form, the rows in the annotation of each event's transcripts."""


@dataclass(frozen=True, eq=False)
class _Found:
    """Events of one kind. `pairs` has a row for each pair of structures, which become the forms `_a` and `_b`."""

    pairs: pd.DataFrame
    types: tuple[str, str]
    """On the plus and on the minus strand."""
    layout: str
    """The coordinates of the name: columns of `pairs`, with `+` after those that are written one-based."""
    region: tuple[str, str]
    introns: tuple[list[tuple[str, str]], list[tuple[str, str]]]
    bodies: tuple[tuple[str, str] | None, tuple[str, str] | None]


class _Structures:
    """Numbers the distinct structures of all tables, and remembers which transcripts have each."""

    def __init__(self) -> None:
        self.count = 0
        self.transcripts: list[Lists] = []

    def distinct(self, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        keys, transcript = table[["locus", *columns]], table["transcript"].to_numpy()
        form, hashes = pd.factorize(pd.util.hash_pandas_object(keys, index=False))
        numbers = self.count + np.arange(len(hashes))
        self.count += len(hashes)
        annotated = np.where(transcript == NOVEL, -1, form)
        self.transcripts.append(Lists.of_labels(annotated, len(hashes)).relabel(transcript))
        return keys.take(Lists.of_labels(form, len(hashes)).heads).assign(form=numbers)


def _paired(first: pd.DataFrame, second: pd.DataFrame, *on: str) -> pd.DataFrame:
    return first.merge(second, on=["locus", *on], suffixes=("_a", "_b"))


def _find(graph: SpliceGraph, structures: _Structures) -> list[_Found]:
    cassettes = structures.distinct(graph.cassettes, "left", "start", "end", "right")
    introns = structures.distinct(graph.introns, "start", "end")
    both = [("left", "start"), ("end", "right")]
    skipped = _paired(cassettes, introns.rename(columns={"start": "left", "end": "right"}), "left", "right")
    exclusive = _paired(cassettes, cassettes, "left", "right").query("end_a <= start_b")
    flanked = structures.distinct(graph.introns[graph.introns["transcript"] != NOVEL], "left", "start", "end", "right")
    exons = structures.distinct(graph.exons, "start", "end").rename(columns={"start": "left", "end": "right"})
    starts = structures.distinct(graph.introns, "left", "start", "end")
    ends = structures.distinct(graph.introns, "start", "end", "right")
    firsts = structures.distinct(graph.introns[graph.introns["leftmost"]], "left", "start", "end")
    lasts = structures.distinct(graph.introns[graph.introns["rightmost"]], "start", "end", "right")
    to_end, from_start = ([("start_a", "end")], [("start_b", "end")]), ([("start", "end_a")], [("start", "end_b")])
    return [
        _Found(
            skipped,
            ("SE", "SE"),
            "left-start+:end-right+",
            ("start", "end"),
            (both, [("left", "right")]),
            (("start", "end"), None),
        ),
        _Found(
            exclusive,
            ("MXE", "MXE"),
            "left-start_a+:end_a-right+:left-start_b+:end_b-right+",
            ("start_a", "end_b"),
            ([("left", "start_a"), ("end_a", "right")], [("left", "start_b"), ("end_b", "right")]),
            (("start_a", "end_a"), ("start_b", "end_b")),
        ),
        _Found(
            _paired(exons, flanked, "left", "right"),
            ("RI", "RI"),
            "left+:start-end+:right",
            ("start", "end"),
            ([], [("start", "end")]),
            (("start", "end"), None),
        ),
        _Found(
            _paired(starts, starts, "end").query("left_a + 1 < start_b < start_a"),
            ("A5", "A3"),
            "start_a-end+:start_b-end+",
            ("start_b", "start_a"),
            to_end,
            (("start_b", "start_a"), None),
        ),
        _Found(
            _paired(ends, ends, "start").query("end_a < end_b < right_a - 1"),
            ("A3", "A5"),
            "start-end_a+:start-end_b+",
            ("end_a", "end_b"),
            from_start,
            (("end_a", "end_b"), None),
        ),
        _Found(
            _paired(firsts, firsts, "end").query("start_a <= left_b"),
            ("AF", "AL"),
            "left_a+:start_a-end+:left_b+:start_b-end+",
            ("left_a", "start_b"),
            to_end,
            (None, None),
        ),
        _Found(
            _paired(lasts, lasts, "start").query("right_a <= end_b"),
            ("AL", "AF"),
            "start-end_a+:right_a:start-end_b+:right_b",
            ("end_a", "right_b"),
            from_start,
            (None, None),
        ),
    ]


def _coordinates(pairs: pd.DataFrame, layout: str) -> pd.Series:
    text: Any = ""
    for piece in layout.replace(":", " : ").replace("-", " - ").split():
        column = piece.removesuffix("+")
        text = text + (piece if piece in ":-" else as_text(pairs[column].to_numpy() + (piece != column)))
    return text


def _spans(pairs: pd.DataFrame, spans: list[tuple[str, str] | None]) -> np.ndarray:
    """Events by spans by 2."""
    absent = np.full((len(pairs), 2), ABSENT)
    return np.stack([pairs[list(span)].to_numpy(np.int64) if span else absent for span in spans], axis=1)


def find_events(annotation: Annotation, novel: pd.DataFrame | None = None, by_introns: bool = False) -> Events:
    """The events of the gene models and of `novel` junctions (`locus`, `start`, `end`).

    With `by_introns`, events that differ only in the far ends of their exons are one, as junction reads see them.
    """
    graph, structures = SpliceGraph.of(annotation), _Structures()
    if novel is not None and not novel.empty:
        graph = graph.with_novel(novel)
    found = [each for part in graph.parts() for each in _find(part, structures)]
    loci = annotation.transcripts.iloc[np.unique(annotation.locus_index, return_index=True)[1]].reset_index(drop=True)
    minus = (loci["strand"] == "-").to_numpy()
    rows = pd.concat(
        [
            each.pairs[["locus", "form_a", "form_b"]]
            .reset_index(drop=True)
            .assign(
                type=pick(pd.Series(each.types), minus[each.pairs["locus"]].astype(np.int64)),
                where=_coordinates(each.pairs, each.layout),
                start=each.pairs[each.region[0]].array,
                end=each.pairs[each.region[1]].array,
            )
            for each in found
        ],
        ignore_index=True,
    )
    introns = np.stack(
        [np.concatenate([_spans(f.pairs, [*f.introns[k], None, None][:2]) for f in found]) for k in (0, 1)]
    )
    bodies = np.concatenate([_spans(each.pairs, [*each.bodies]) for each in found]).swapaxes(0, 1)
    same = pd.DataFrame(np.hstack([*introns.reshape(2, -1, 4)])) if by_introns else rows[["where"]]
    event = pd.concat([rows[["locus", "type"]], same], axis=1).groupby(["locus", "type", *same], sort=False).ngroup()
    heads = np.unique(event, return_index=True)[1]
    heads = heads[
        np.lexsort((rows["end"].to_numpy()[heads], rows["start"].to_numpy()[heads], rows["locus"].to_numpy()[heads]))
    ]
    place = np.empty(len(heads), np.int64)
    place[event.to_numpy()[heads]] = np.arange(len(heads))
    members = Lists.concatenate(structures.transcripts)
    included, excluded = (_members(place[event], rows[form], members, len(heads)) for form in ("form_a", "form_b"))
    rows, introns = rows.take(heads).reset_index(drop=True), introns[:, heads]
    features = _features(rows, loci, introns)
    features["novel"] = (included.sizes == 0) | (excluded.sizes == 0)
    features["transcripts"] = included.joined(annotation.transcripts["transcript_id"], ",")
    return Events(features, rows["locus"].to_numpy(), introns, bodies[:, heads], (included, excluded))


def _members(event: np.ndarray, form: pd.Series, members: Lists, count: int) -> Lists:
    """For each of `count` events, the transcripts of its forms; `members` are those of each form."""
    own = members.take(form.to_numpy())
    return Lists.of_labels(event[own.owners], count).relabel(own.items).distinct()


def _features(rows: pd.DataFrame, loci: pd.DataFrame, introns: np.ndarray) -> pd.DataFrame:
    gene, name, chrom, strand = (
        pick(loci[column], rows["locus"].to_numpy()) for column in ("gene_id", "gene_name", "chrom", "strand")
    )
    kind, start, end = rows["type"], rows["start"].to_numpy(), rows["end"].to_numpy()
    columns = {
        "feature_id": gene + ";" + kind.replace("MXE", "MX") + ":" + chrom + ":" + rows["where"] + ":" + strand,
        "gene_id": gene,
        "gene_name": name,
        "feature_name": kind + " " + _span_text(start, end),
        "chrom": chrom,
        "start": start,
        "end": end,
        "strand": strand,
        "feature_type": kind,
    }
    for form, own in zip(FORMS, introns, strict=True):
        first, second = (_span_text(*span.T) for span in own.swapaxes(0, 1))
        has_first, has_second = own[..., 0].T != ABSENT
        columns[f"{form}_introns"] = first.where(has_first, "") + ("," + second).where(has_second, "")
    return pd.DataFrame(columns)


def _span_text(start: np.ndarray, end: np.ndarray) -> pd.Series:
    return as_text(start + 1) + "-" + as_text(end)
