"""Genes that are not one plain locus: assembled loci that span several genes, and genes in several places."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dtu_engine.annotation.assemble import first_filled
from dtu_engine.annotation.models import Annotation
from dtu_engine.errors import Note, listing

ASSEMBLED = r"^(?:MSTRG|STRG)\.\d+$|^XLOC_\d+$"


def split_assembled_loci(annotation: Annotation) -> Annotation:
    """Split each assembled locus that holds several reference genes, so that their levels are not taken for usage.

    The reference gene of a transcript is its `reference_gene` or, in a locus named by StringTie or Cufflinks, its
    gene name. A novel transcript joins the reference gene with which it shares the most exonic bases. The parts
    take the reference genes' IDs, and the added column `assembled_locus` keeps the former ID. A locus with one
    reference gene takes its ID.
    """
    table = annotation.transcripts
    reference = table["reference_gene"]
    table = table.drop(columns="reference_gene")
    has_id = table["gene_id"].isin(table["gene_id"][reference != ""])
    assembled = table["gene_id"].str.contains(ASSEMBLED)
    reference = reference.mask(
        assembled & (reference == "") & (table["gene_name"] != table["gene_id"]), table["gene_name"]
    )
    spanned = reference[reference != ""].groupby(table["gene_id"]).nunique()
    merged = table["gene_id"].isin(spanned.index[spanned > 1])
    is_one_gene = assembled & has_id & ~merged
    if is_one_gene.any():
        locus = pd.factorize(table["gene_id"])[0]
        own = first_filled(annotation.transcripts["reference_gene"], locus).take(locus).array
        reference = reference.mask(is_one_gene, pd.Series(own, dtype="str"))
    if merged.any() or is_one_gene.any():
        genes = reference.to_numpy(object, copy=True)
        for rows in table[merged].groupby("gene_id").groups.values():
            _adopt_novel(annotation, rows.to_numpy(), genes)
        merged |= is_one_gene
        table["assembled_locus"] = table["gene_id"].where(merged, "")
        table["gene_id"] = table["gene_id"].mask(merged & (genes != ""), pd.Series(genes, dtype="str"))
    gene = pd.factorize(table["gene_id"])[0]
    for name in ("gene_name", "gene_biotype"):
        table[name] = first_filled(table[name], gene).take(gene).array
    annotation = replace(annotation, transcripts=table)
    return annotation.take(np.argsort(gene, kind="stable")) if merged.any() else annotation


def adopt_strands(annotation: Annotation) -> Annotation:
    """Give an isoform without a strand that of its gene, if the gene has just one on that chromosome."""
    table = annotation.transcripts
    if not (is_open := table["strand"] == ".").any():
        return annotation
    strands = table["strand"].mask(is_open).groupby([table["gene_id"], table["chrom"]])
    known = table["strand"].mask(is_open & (strands.transform("nunique") == 1), strands.transform("first"))
    return replace(annotation, transcripts=table.assign(strand=known))


def _adopt_novel(annotation: Annotation, rows: np.ndarray, genes: np.ndarray) -> None:
    """Fill in `genes` for the novel transcripts among the `rows` of one locus."""
    known = rows[genes[rows] != ""]
    offsets = annotation.exon_offsets
    exons = np.concatenate([np.arange(offsets[row], offsets[row + 1]) for row in known])
    starts, ends = annotation.exon_starts[exons], annotation.exon_ends[exons]
    owner = np.repeat(np.arange(len(known)), offsets[known + 1] - offsets[known])
    for row in rows[genes[rows] == ""]:
        own = np.array(annotation.exons(row))
        overlap = (np.minimum(ends, own[:, 1:]) - np.maximum(starts, own[:, :1])).clip(0).sum(axis=0)
        if (shared := np.bincount(owner, overlap)).any():
            genes[row] = genes[known[shared.argmax()]]


def regrouped(annotation: Annotation, genes: pd.Series) -> Annotation:
    """The same transcripts under other gene IDs."""
    annotation = replace(annotation, transcripts=annotation.transcripts.assign(gene_id=genes))
    return annotation.take(np.argsort(pd.factorize(genes)[0], kind="stable"))


def describe_loci(annotation: Annotation) -> list[Note]:
    """Notes on what is unusual about the genes of an annotation."""
    table, notes = annotation.transcripts, []
    places = table.drop_duplicates(["gene_id", "chrom", "strand"])["gene_id"]
    if len(scattered := places[places.duplicated()].unique()):
        text = f"Genes on several chromosomes or on both strands: {listing(scattered, 3)}. Bins are built per locus."
        notes.append(Note(text=text))
    if len(copies := table["transcript_id"][table["transcript_id"].str.contains(r"_dup\d+$")]):
        notes.append(Note(text=f"Transcript IDs that recur in another place are numbered: {listing(copies, 3)}."))
    if "assembled_locus" in table:
        notes.append(split_note(table["assembled_locus"]))
    if len(table) > 100 and table["gene_id"].is_unique:
        text = (
            "Every gene of the annotation has one transcript. If this species has isoforms, its gene_id attributes "
            "do not group them (a known trait of UCSC Table Browser files); use a GTF whose genes do."
        )
        notes.append(Note(text=text, level="warning"))
    return notes


def split_note(assembled_locus: pd.Series) -> Note:
    loci = assembled_locus[assembled_locus != ""].unique()
    return Note(text=f"Assembled loci take their reference genes' names, and are split by gene: {listing(loci, 3)}.")
