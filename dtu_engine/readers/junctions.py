"""Giving imported junctions their genes, by the same rules as the junctions counted from alignments."""

from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.counting.arrays import distinct_intervals, find_intervals
from dtu_engine.counting.bins.junction import junctions_with
from dtu_engine.counting.contigs import match_contigs
from dtu_engine.counting.segments import CONTIG_SHIFT, EITHER, LONGEST_CONTIG, MINUS, PLUS, GeneModels
from dtu_engine.errors import InputError, Note
from dtu_engine.readers.clusters import find_clusters
from dtu_engine.readers.ids import share

_CLEAR_LEAD = 5


def cluster_junctions(
    features: pd.DataFrame, reads: np.ndarray, where: str, is_peek: bool
) -> tuple[pd.DataFrame, list[Note]]:
    """Without an annotation, a cluster of junctions stands in for the gene."""
    genes = features.pop("cluster") if "cluster" in features else find_clusters(features, reads)
    alone = (genes == "").to_numpy()
    if alone.all() and not is_peek:
        raise InputError(
            f"No two junctions of {where} share a splice site, so they form no clusters. "
            "Add a GTF or GFF3 annotation (--annotation)."
        )
    text = f"There is no annotation, so {genes[~alone].nunique():,} clusters of junctions stand in for genes."
    if alone.any():
        text += f" {alone.sum():,} junctions ({share(reads, alone)} of the reads) are rare or have no alternative."
    names = (features["start"] + 1).astype("str") + "-" + features["end"].astype("str")
    return features.assign(gene_id=genes, feature_name=names, feature_type="junction"), [Note(text=text)]


def _fit_ends(features: pd.DataFrame, annotation: Annotation) -> tuple[pd.DataFrame, list[Note]]:
    """Tools disagree by a base on where a junction starts and ends. The annotation's splice sites settle it."""
    moved = {}
    for name, sites in (("start", annotation.exon_ends), ("end", annotation.exon_starts)):
        places = features[name].dropna().to_numpy(np.int64)
        hits = {step: np.isin(places + step, sites).sum() for step in (0, -1, 1)}
        if (best := max(hits, key=hits.__getitem__)) and hits[best] > _CLEAR_LEAD * (hits[0] + 1):
            moved[name] = best
    texts = [
        f"The junctions' {name}s were moved by {step:+} to meet the annotation's exons." for name, step in moved.items()
    ]
    return features.assign(**{name: features[name] + step for name, step in moved.items()}), [
        Note(text=t) for t in texts
    ]


def assign_junctions(features: pd.DataFrame, annotation: Annotation, where: str) -> tuple[pd.DataFrame, list[Note]]:
    """Add genes, and `novel` as the annotation decides it. A junction outside every gene gets an empty gene."""
    features, notes = _fit_ends(features, annotation)
    models = GeneModels.cut(annotation)
    segments = models.segments
    contig, names = pd.factorize(features["chrom"])
    match = match_contigs(Path(where), [(name, LONGEST_CONTIG) for name in names], segments)
    origin = match.numbers[contig] << CONTIG_SHIFT
    starts, ends = (origin + features[name].to_numpy(np.int64).clip(max=LONGEST_CONTIG) for name in ("start", "end"))
    is_known = find_intervals(starts, ends, (segments.junction_starts, segments.junction_ends)) >= 0
    novel = ~is_known & (match.numbers[contig] < len(segments.contigs)) & (starts > origin) & (ends > starts)
    novel_starts, novel_ends, rows = distinct_intervals(starts[novel], ends[novel])
    strands = np.full(len(novel_starts), EITHER)
    strands[rows] = np.select([features["strand"] == "+", features["strand"] == "-"], [PLUS, MINUS], EITHER)[novel]
    junctions = junctions_with(models, novel_starts, novel_ends, strands)

    rows = find_intervals(starts, ends, (junctions.starts, junctions.ends))
    placed = np.flatnonzero(rows >= 0)
    if not len(placed):
        return features.assign(gene_id=""), []
    genes, gene = models.gene_groups(junctions.loci.relabel(models.locus_gene))
    described = junctions.features(rows[placed], genes, gene[rows[placed]]).set_axis(placed)
    blank = features.assign(gene_id="").reindex(columns=described.columns, fill_value="").assign(novel=True)
    notes += [Note(text=f"{described['novel'].sum():,} junctions in genes are novel, judged by the annotation.")]
    if match.renamed:
        theirs, ours = next(iter(match.renamed.items()))
        notes.append(Note(text=f"Contig names were matched with the annotation's, as in '{theirs}' with '{ours}'."))
    return pd.concat([described, blank[rows < 0]]).sort_index(), notes
