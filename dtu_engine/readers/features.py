"""Giving imported features their kind, genes, names and coordinates."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from dtu_engine.annotation.assemble import assemble, first_filled
from dtu_engine.annotation.loci import ASSEMBLED, split_assembled_loci, split_note
from dtu_engine.annotation.models import Annotation
from dtu_engine.catalog.entries import FEATURE_NOUNS, FeatureKind
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.inputs import ReadOptions
from dtu_engine.readers.bins import place_bins
from dtu_engine.readers.columns import BIN_ID
from dtu_engine.readers.estimates import Estimates
from dtu_engine.readers.format import Source
from dtu_engine.readers.gene_map import looks_like_genes
from dtu_engine.readers.ids import Match, at_positions, match_ids, positions, share
from dtu_engine.readers.questions import Question

NO_GENE, NOT_QUANTIFIED, NOT_ANNOTATED = "Without a gene", "Not quantified", "Not in the annotation"

_GENCODE = r"^ENS[A-Z]*T[^|]*\|ENS[A-Z]*G"


@dataclass(frozen=True, eq=False)
class Reference:
    """What is known about genes apart from the counts."""

    annotation: Annotation | None = None
    bins: pd.DataFrame | None = None
    """The bins of a flattened GFF."""
    gene_map: pd.DataFrame | None = None


@dataclass(eq=False)
class Described:
    """Features in their imported order. Those with an empty `gene_id` are to be set aside."""

    features: pd.DataFrame
    reads: np.ndarray
    """Per feature, over all samples."""
    kind: FeatureKind
    annotation: Annotation | None
    """With the IDs spelled as the features spell them."""
    where: str
    notes: list[Note] = field(default_factory=list)
    leftovers: dict[str, pd.Series] = field(default_factory=dict)

    def covers_most(self, mask: np.ndarray) -> bool:
        return bool(self.reads[mask].sum() >= self.reads.sum() / 2 and mask.any())

    def leave(self, heading: str, ids: pd.Series, text: str, warn: bool = False) -> None:
        if len(ids):
            etc = ", among others" if len(ids) > 3 else ""
            self.leftovers[heading] = ids
            self.notes.append(Note(text=f"{text}: {listing(ids.head(3))}{etc}.", level="warning" if warn else "info"))


def declared_kind(estimates: Estimates, data: Source, options: ReadOptions) -> FeatureKind:
    """What the format, the file or the user says the rows are."""
    kind = data.format.kind if data.format.kind != "unknown" else estimates.kind
    return options.features if options.features and "features" in data.format.options else kind


def expected_kind(
    first: Estimates, data: Source, options: ReadOptions, has_annotation: bool, has_map: bool
) -> FeatureKind:
    """The kind from a file's first rows, without reading the annotation. Rows that can get no genes are refused."""
    kind, features = declared_kind(first, data, options), first.features
    if not (has_annotation or has_map):
        return describe(first, kind, Reference(), str(data.files[0]), is_peek=True).kind
    if kind != "unknown":
        return kind
    if _are_bins(features["feature_id"]):
        return "exon"
    if "gene_id" not in features and looks_like_genes(features["feature_id"]):
        return "gene"
    return kind if "start" in features else "transcript"


def describe(
    estimates: Estimates, kind: FeatureKind, reference: Reference, where: str, is_peek: bool = False
) -> Described:
    """Work out what the rows are and which gene each belongs to. `where` names their file in messages."""
    features = estimates.features
    found = Described(features.copy(), estimates.arrays["reads"].sum(axis=1), kind, reference.annotation, where)
    if "gene_id" in features and features["gene_id"].equals(features["feature_id"]) and kind != "gene":
        del found.features["gene_id"]  # Such a column says nothing, unless the rows turn out to be genes.
    if kind in ("transcript", "unknown"):
        _as_transcripts(found, reference)
    if found.kind == "junction" and "gene_id" not in found.features and "start" in features:
        from dtu_engine.readers.junctions import assign_junctions, cluster_junctions

        if reference.annotation is None:
            found.features, found.notes = cluster_junctions(found.features, found.reads, where, is_peek)
            return found
        found.features, found.notes = assign_junctions(found.features, reference.annotation, where)
    if found.kind != "transcript":
        _as_parts(found, reference, "gene_id" in features)
    if "gene_id" not in found.features:
        others = estimates.other_columns
        column = (
            f", or say which of {listing(others)} has the genes (--gene-column)" if others else " or a column gene_id"
        )
        raise Question(
            f"{where} does not say which gene each {FEATURE_NOUNS[found.kind]} belongs to. Add a GTF or GFF3 "
            f"annotation (--annotation), a transcript-to-gene table (--tx2gene){column}. If the rows are genes, "
            "say so (--features gene).",
            "gene_column" if others else "annotation",
            others,
        )
    if not is_peek:
        _check_lost(found)
    if found.kind != "transcript":
        _name_genes(found, reference)
    return found


def _are_bins(ids: pd.Series) -> bool:
    return bool(ids.head(1000).str.contains(BIN_ID).mean() > 0.5)


def _match_models(found: Described, annotation: Annotation) -> Match:
    """By the transcripts' IDs or else by their names, which a FASTA file made from a GFF3 may have instead."""
    ids, table = found.features["feature_id"], annotation.transcripts
    by_id = match_ids(ids, table["transcript_id"])
    if found.covers_most(by_id.found):
        return by_id
    named = np.flatnonzero((table["transcript_name"] != "") & ~table["transcript_name"].duplicated(keep=False))
    by_name = match_ids(ids, table["transcript_name"].take(named)) if len(named) else by_id
    if not found.covers_most(by_name.found):
        return by_id
    return Match(np.where(by_name.found, named[by_name.index], -1), {"by the transcripts' names": by_name.found})


def _as_transcripts(found: Described, reference: Reference) -> None:
    features, annotation = found.features, reference.annotation
    own_genes = "gene_id" in features
    _reduce_gencode_names(found, reference)
    ids = features["feature_id"]
    in_models = _match_models(found, annotation) if annotation else None
    in_map = match_ids(ids, reference.gene_map["transcript_id"]) if reference.gene_map is not None else None
    if found.kind == "unknown":
        if not any(match and found.covers_most(match.found) for match in (in_models, in_map)):
            if in_map and not own_genes and not looks_like_genes(ids) and reference.gene_map is not None:
                _refuse_mismatch(found, in_map.found, reference.gene_map["transcript_id"], "the gene map")
            return
        found.kind = "transcript"
    if in_map and reference.gene_map is not None:
        _take_genes(found, in_map, reference.gene_map, "the gene map")
    elif in_models and annotation and not own_genes:
        _take_genes(found, in_models, annotation.transcripts, "the annotation")
    if in_models and annotation:
        if not (found.covers_most(in_models.found) or (own_genes and _shares_genes(found, annotation))):
            _refuse_mismatch(found, in_models.found, annotation.transcripts["transcript_id"], "the annotation")
        if in_map or own_genes:
            _report_match(found, in_models, annotation.transcripts["transcript_id"], "the annotation", not in_map)
            absent = ~in_models.found & (features["gene_id"] != "").to_numpy()
            text = f"{absent.sum():,} transcripts ({share(found.reads, absent)} of the reads) are not in the annotation"
            found.leave(NOT_ANNOTATED, ids[absent], f"{text} and are tested without a gene model")
        _fill(features, "gene_name", at_positions(annotation.transcripts["gene_name"], in_models.index))
    if "gene_name" in features and not (annotation and "assembled_locus" in annotation.transcripts):
        _split_by_names(found)
    if in_models and annotation:
        _take_models(found, in_models, annotation)


def _shares_genes(found: Described, annotation: Annotation) -> bool:
    """Long reads may be mostly in novel isoforms, which the reference lacks although it has their genes."""
    gene, genes = pd.factorize(found.features["gene_id"])
    known = annotation.transcripts["gene_id"].drop_duplicates()
    return found.covers_most(match_ids(pd.Series(genes, dtype="str"), known).found[gene])


def _reduce_gencode_names(found: Described, reference: Reference) -> None:
    """GENCODE's FASTA names a transcript `ID|gene|havana gene|havana transcript|name|gene name|length|biotype|`."""
    features = found.features
    ids = features["feature_id"]
    if not ids.str.contains("|", regex=False).any() or not (long := ids.str.contains(_GENCODE)).any():
        return
    short = ids.mask(long, ids.str.replace(r"\|.*", "", regex=True))
    known = reference.gene_map if reference.gene_map is not None else getattr(reference.annotation, "transcripts", None)
    if not short.is_unique or (known is not None and (positions(ids[long], known["transcript_id"]) >= 0).any()):
        return
    for name, place in (("gene_id", 1), ("feature_name", 4), ("gene_name", 5)):
        if name not in features:
            fields = (ids + "|" * 6).str.replace(rf"^(?:[^|]*\|){{{place}}}([^|]*)\|.*", r"\1", regex=True)
            features[name] = fields.where(long, "")
    features["feature_id"], found.kind = short, "transcript"
    portion = share(found.reads, long.to_numpy())
    text = f"{long.sum():,} GENCODE names ({portion} of the reads) were reduced to their transcript IDs."
    found.notes.append(Note(text=text))


def _fill(features: pd.DataFrame, name: str, values: pd.Series) -> None:
    """Set a text column where it is absent or empty, unless there is nothing to set."""
    if (values != "").any():
        features[name] = features[name].where(features[name] != "", values) if name in features else values


def _take_genes(found: Described, match: Match, table: pd.DataFrame, source: str) -> None:
    if not found.covers_most(match.found):
        _refuse_mismatch(found, match.found, table["transcript_id"], source)
    found.features["gene_id"] = at_positions(table["gene_id"], match.index)
    _fill(found.features, "gene_name", at_positions(table["gene_name"], match.index))
    _report_match(found, match, table["transcript_id"], source, True)


def _report_match(found: Described, match: Match, known: pd.Series, source: str, list_unused: bool) -> None:
    found.notes += match.notes(found.reads, source)
    unused = np.full(len(known), list_unused)
    unused[match.index[match.found]] = False
    text = f"{unused.sum():,} transcripts of {source} were not quantified, and are left out rather than taken as zero"
    found.leave(NOT_QUANTIFIED, known[unused], text)


def _refuse_mismatch(found: Described, matched: np.ndarray, known: pd.Series, source: str) -> None:
    worst = found.features["feature_id"][~matched].iloc[np.argsort(-found.reads[~matched], kind="stable")[:2]]
    raise InputError(
        f"Only {share(found.reads, matched)} of the reads in {found.where} belong to IDs that {source} has. "
        f"The counts have IDs such as {listing(worst)}; {source} has {listing(known.head(2)) or 'none'}. "
        "Use the annotation or gene map from which the quantifier's index was made."
    )


def _take_models(found: Described, match: Match, annotation: Annotation) -> None:
    """Add names and coordinates, and respell the annotation's IDs so that later steps can join the two exactly."""
    features, table, index = found.features, annotation.transcripts.copy(), match.index
    if "assembled_locus" in table:
        was_split = (at_positions(table["assembled_locus"], index) == features["gene_id"]) & match.found
        features["gene_id"] = features["gene_id"].mask(was_split, at_positions(table["gene_id"], index))
    _fill(features, "feature_name", at_positions(table["transcript_name"], index))
    if "start" not in features:
        starts, ends = (
            annotation.exon_starts[annotation.exon_offsets[:-1]],
            annotation.exon_ends[annotation.exon_offsets[1:] - 1],
        )
        place = table[["chrom", "strand"]].assign(start=starts, end=ends)
        for name in ("chrom", "start", "end", "strand"):
            features[name] = at_positions(place[name], index)
    if match.rules:
        rows = np.full(len(table), -1)
        rows[index[match.found]] = np.flatnonzero(match.found)
        table["transcript_id"] = table["transcript_id"].where(rows < 0, at_positions(features["feature_id"], rows))
    linked = match.found & (features["gene_id"] != "").to_numpy()
    pairs = pd.DataFrame({"old": at_positions(table["gene_id"], index), "new": features["gene_id"]})[linked]
    if not pairs["old"].equals(pairs["new"].rename("old")):
        pairs = pairs.drop_duplicates().drop_duplicates("old", keep=False).drop_duplicates("new", keep=False)
        table["gene_id"] = _respelled(table["gene_id"], pairs["old"], pairs["new"])
    found.annotation = replace(annotation, transcripts=table)


def _respelled(genes: pd.Series, old: pd.Series, new: pd.Series) -> pd.Series:
    """Replace `old` by `new`, except where that would join two genes."""
    free = positions(new, genes) < 0
    rows = positions(genes, old[free])
    return genes.where(rows < 0, at_positions(new[free], rows)) if free.any() else genes


def _split_by_names(found: Described) -> None:
    """Split StringTie's loci by the names of their reference genes, with each transcript's span as its one exon.

    Without coordinates, the novel transcripts overlap nothing and stay together under the locus.
    """
    features = found.features
    if "gene_id" not in features or not features["gene_id"].str.contains(ASSEMBLED).any():
        return
    rows = np.arange(len(features))
    is_placed = "start" in features and features["start"].notna().all()
    starts, ends = (features["start"].to_numpy(), features["end"].to_numpy()) if is_placed else (rows, rows + 1)
    table = features[["gene_id", "gene_name"]].assign(transcript_id=features["feature_id"], reference_gene="", row=rows)
    spans = assemble(table, rows, rows < 0, starts, ends)
    split = split_assembled_loci(spans).transcripts.sort_values("row", ignore_index=True)
    features[["gene_id", "gene_name"]] = split[["gene_id", "gene_name"]]
    if "assembled_locus" in split:
        found.notes.append(split_note(split["assembled_locus"]))


def _as_parts(found: Described, reference: Reference, had_genes: bool) -> None:
    """Rows that are no transcripts: bins named `GENE:001`, features with coordinates, or whole genes."""
    features = found.features
    ids, has_models = features["feature_id"], reference.annotation is not None
    needs_look = "gene_id" not in features or has_models
    are_bins = needs_look and found.kind not in ("gene", "event") and _are_bins(ids)
    if are_bins:
        if "gene_id" not in features:
            features["gene_id"] = ids.str.replace(r":?[^:]*$", "", regex=True)
        letters = ids.str.contains(r":[JN]\d+$")
        if letters.any() and "feature_type" not in features:
            features["feature_type"] = np.where(letters, "junction", "exon")
            features["novel"] = ids.str.contains(r":N\d+$")
        if found.kind == "unknown" and "start" not in features:
            found.kind = "junction" if letters.all() else "exon-junction" if letters.any() else "exon"
        if reference.annotation and "start" not in features and found.kind in ("exon", "junction", "exon-junction"):
            found.notes += place_bins(features, found.reads, reference.bins, reference.annotation, found.where)
    elif "gene_id" not in features and (
        found.kind == "gene" or (found.kind == "unknown" and (had_genes or _are_genes(found, reference)))
    ):
        features["gene_id"], found.kind = ids, "gene"
    elif "gene_id" not in features and found.kind == "unknown" and reference.annotation:
        _refuse_mismatch(
            found, np.zeros(len(ids), bool), reference.annotation.transcripts["transcript_id"], "the annotation"
        )
    if found.kind == "unknown" and "start" in features and reference.annotation:
        found.kind = _kind_by_place(features, reference.annotation)


def _are_genes(found: Described, reference: Reference) -> bool:
    ids = found.features["feature_id"]
    if reference.annotation is None:
        return looks_like_genes(ids)
    return found.covers_most(match_ids(ids, reference.annotation.transcripts["gene_id"].drop_duplicates()).found)


def _kind_by_place(features: pd.DataFrame, annotation: Annotation) -> FeatureKind:
    """Junctions start where exons end and end where they start; exon bins share an edge with an exon."""
    types = set(features["feature_type"].unique()) if "feature_type" in features else set()
    if types:
        kinds: dict[str, FeatureKind] = {"exon": "exon", "junction": "junction", "exon junction": "exon-junction"}
        return kinds.get(" ".join(sorted(types)), "unknown")
    starts, ends = (features[name].fillna(-1).to_numpy(np.int64) for name in ("start", "end"))
    is_exon = np.isin(starts, annotation.exon_starts) | np.isin(ends, annotation.exon_ends)
    is_intron = ~is_exon & (np.isin(starts, annotation.exon_ends) | np.isin(ends, annotation.exon_starts))
    if (is_exon | is_intron).mean() < 0.6:
        return "unknown"
    return "exon" if is_exon.mean() > 0.8 else "junction" if is_exon.mean() < 0.1 else "exon-junction"


def _check_lost(found: Described) -> None:
    lost = (found.features["gene_id"] == "").to_numpy()
    if not lost.any():
        return
    ids, portion = found.features["feature_id"][lost], share(found.reads, lost)
    if not found.covers_most(~lost):
        raise InputError(
            f"{portion} of the reads in {found.where} are in rows without a gene, such as {listing(ids.head(2))}. "
            "Check that the annotation, gene map or gene_id column belongs to these counts."
        )
    text = f"{lost.sum():,} {FEATURE_NOUNS[found.kind]}s ({portion} of the reads) have no gene and were set aside"
    found.leave(NO_GENE, ids, text, warn=found.reads[lost].sum() > 0.1 * found.reads.sum())


def _name_genes(found: Described, reference: Reference) -> None:
    """Names from the annotation or gene map. The name of a group `A+B` joins those of its members."""
    table = reference.annotation.transcripts if reference.annotation else reference.gene_map
    if table is None:
        return
    known = table.drop_duplicates("gene_id", ignore_index=True)
    gene, genes = pd.factorize(found.features["gene_id"])
    groups = pd.Series(genes, dtype="str")
    is_group = groups.str.contains("+", regex=False) & (positions(groups, known["gene_id"]) < 0)
    members = pd.concat([groups[~is_group], groups[is_group].str.split("+", regex=False).explode().astype("str")])
    member, distinct = pd.factorize(members)
    match = match_ids(pd.Series(distinct, dtype="str"), known["gene_id"])
    names = at_positions(known["gene_name"], match.index[member]).set_axis(members.index)
    if is_group.any():
        joined = names[is_group[names.index].to_numpy() & (names != "")].groupby(level=0).agg("+".join)
        names = pd.concat([joined, names])
    _fill(found.features, "gene_name", first_filled(names, names.index.to_numpy()).take(gene).reset_index(drop=True))
    if not match.found.any():
        text = f"No gene of {found.where} (such as {listing(groups.head(2))}) is in the annotation or gene map."
        found.notes.append(Note(text=f"{text} Check that they belong together.", level="warning"))
    elif match.rules and found.annotation:
        renamed = _respelled(
            table["gene_id"], known["gene_id"].take(match.index[match.found]), pd.Series(distinct[match.found])
        )
        found.annotation = replace(found.annotation, transcripts=table.assign(gene_id=renamed))
