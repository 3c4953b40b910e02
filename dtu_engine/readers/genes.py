"""Gene IDs that do not mean one gene each: one ID for copies on several chromosomes, or an ID for each isoform."""

import numpy as np
import pandas as pd

from dtu_engine.annotation.loci import regrouped
from dtu_engine.annotation.models import Annotation
from dtu_engine.errors import Note, listing
from dtu_engine.inputs import ReadOptions
from dtu_engine.readers.ids import all_distinct, at_positions, positions
from dtu_engine.readers.questions import Question

MIN_OVERLAPPING = 0.3
"""Where this share of the transcripts overlap others, they are isoforms. In yeast, under a tenth of genes do."""


def split_copies(features: pd.DataFrame | None, annotation: Annotation | None) -> tuple[Annotation | None, list[Note]]:
    """Add the chromosome to the ID of a gene's further copies, since one copy's rise is no change in usage."""
    tables = [
        table
        for table in (annotation.transcripts if annotation else None, features)
        if table is not None and "chrom" in table
    ]
    if not tables:
        return annotation, []
    places = pd.concat([_scattered(table) for table in tables])
    if places.empty:
        return annotation, []
    # Patches and alternative haplotypes have the longer names.
    homes = places.sort_values("chrom", key=lambda names: _bare(names).str.len(), kind="stable").drop_duplicates(
        "gene_id"
    )

    def renamed(table: pd.DataFrame) -> pd.Series:
        home = at_positions(homes["chrom"], positions(table["gene_id"], homes["gene_id"])).set_axis(table.index)
        is_copy = (home != "") & (table["chrom"] != "") & (_bare(table["chrom"]) != _bare(home))
        return table["gene_id"].mask(is_copy, table["gene_id"] + "_" + table["chrom"])

    places = places.reset_index(drop=True)
    example = listing(renamed(places)[places["gene_id"] != renamed(places)].unique()[:3])
    if features is not None and "chrom" in features:
        features["gene_id"] = renamed(features)
    annotation = annotation and regrouped(annotation, renamed(annotation.transcripts))
    return annotation, [
        Note(text=f"A gene ID's copies on other chromosomes are genes of their own, such as {example}.")
    ]


def _bare(chroms: pd.Series) -> pd.Series:
    return chroms.str.removeprefix("chr")


def _scattered(table: pd.DataFrame) -> pd.DataFrame:
    """The genes that lie on several chromosomes, with a row for each."""
    genes, chroms = table["gene_id"].array, table["chrom"].array
    is_new = np.append(True, (genes[1:] != genes[:-1]) | (chroms[1:] != chroms[:-1]))
    places = table.loc[is_new & (genes != "") & (chroms != ""), ["gene_id", "chrom"]]
    if all_distinct(places["gene_id"]):
        return places[:0]
    places = places.drop_duplicates()
    return places[places["gene_id"].duplicated(keep=False)]


def group_lone_transcripts(annotation: Annotation, options: ReadOptions) -> tuple[Annotation, list[Note]]:
    """Files from UCSC's Table Browser give each transcript its own gene. Group them by overlap, if the user agrees."""
    table = annotation.transcripts
    if options.genes_by_overlap == "no" or not are_their_own_genes(table["transcript_id"], table["gene_id"]):
        return annotation, []
    group = _overlapping(annotation)
    if options.genes_by_overlap == "ask":
        if (np.bincount(group)[group] > 1).mean() < MIN_OVERLAPPING:
            return annotation, []
        raise Question(
            f"The annotation gives each of its {len(table):,} transcripts its own gene_id, so no gene has isoforms to "
            "compare. Give a transcript-to-gene table (--tx2gene) or an annotation with genes, or take transcripts "
            "whose exons overlap on one strand as a gene (--genes-by-overlap yes).",
            "genes_by_overlap",
        )
    genes = table["transcript_id"].groupby(group).transform("first")
    text = (
        f"Overlapping transcripts were grouped into {genes.nunique():,} genes, each named after its first transcript."
    )
    return regrouped(annotation, genes), [Note(text=text)]


def are_their_own_genes(transcripts: pd.Series, genes: pd.Series) -> bool:
    return bool(len(genes) > 1 and (transcripts == genes).mean() > 0.9)


def _overlapping(annotation: Annotation) -> np.ndarray:
    """For each transcript, the number of the group that overlapping exons join it to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    owner, count = annotation.exon_transcript, len(annotation.transcripts)
    origin = annotation.transcripts.groupby(["chrom", "strand"]).ngroup().to_numpy()[owner] << 40
    order = np.argsort(origin + annotation.exon_starts, kind="stable")
    starts, ends = (origin + annotation.exon_starts)[order], (origin + annotation.exon_ends)[order]
    joins = np.flatnonzero(starts[1:] < np.maximum.accumulate(ends)[:-1])
    links = coo_array((np.ones(len(joins)), (owner[order][joins], owner[order][joins + 1])), shape=(count, count))
    return connected_components(links, directed=False)[1]
