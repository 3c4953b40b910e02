"""From a result to its switches."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dtu_engine.annotation.models import Annotation
from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.counting.contigs import plain_contig
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.proteins.hmm import is_library
from dtu_engine.proteins.isoforms import Isoforms, describe_isoforms, with_ends
from dtu_engine.readers.formats import has_long_reads
from dtu_engine.result import Result, RunRecord
from dtu_engine.switches.compare import Form, compare_forms, domains_at, local_effects, regions_text
from dtu_engine.switches.doubts import Side, doubts, local_doubts
from dtu_engine.switches.forms import is_foreign, rests_on_fragment, two_forms
from dtu_engine.switches.hits import Hits, Row
from dtu_engine.switches.table import SWITCH_COLUMNS, Switches
from dtu_engine.views.gene import without_gene
from dtu_engine.views.structures import Structure, structures_of

_LOCAL_KINDS = ("event", "exon", "junction", "exon-junction")
_PROTEIN = ["cds", "cds_change", "domains", "domains_gained", "domains_lost", "signal_peptide", "membrane_segments"]
_SHARED_BY_GROUP = {"tss": ["start_site"], "polya": ["polya_site"], "cds": [*_PROTEIN, "disorder"]}
"""For bins that add up isoforms, what all isoforms of a bin have in common."""


class _Pair(NamedTuple):
    """A row of the table, and the IDs of the isoforms that it compares, where they are known."""

    row: Row
    old: str | None
    new: str | None
    place: tuple[int, int] | None = None
    """Of an event, exon or junction."""
    fragment: bool = False
    foreign: bool = False


def has_switches(record: RunRecord) -> bool:
    """Whether an analysis is of a kind whose changes can be read from gene models."""
    settings = record.settings
    known = record.feature_kind in ("transcript", "unknown", *_LOCAL_KINDS) or settings.bins in _SHARED_BY_GROUP
    return known and record.imported.has_annotation and METHODS[settings.method].of_usage


def is_local(record: RunRecord) -> bool:
    """Whether the features are places within isoforms: events, exons or junctions."""
    return record.feature_kind in _LOCAL_KINDS


def with_switches(result: Result, files: ProteinFiles | None = None, runtime: Runtime = SERIAL) -> Result:
    """The result with its `switches`, if it can have any. Files that cannot be used raise InputError."""
    files = files or ProteinFiles()
    if result.annotation is None or not has_switches(result.record):
        if files.genome or files.domains:
            raise InputError(
                "A genome and domains describe changes in the usage of annotated isoforms, exons or events, and this "
                "analysis has none. Give an annotation and test usage, or leave those files out."
            )
        return result
    hits = [Hits(result, position) for position in range(len(result.design.contrasts))]
    genes = _Genes(result.annotation, hits, result.dropped_isoforms)
    if is_local(result.record):
        pairs, others = [pair for each in hits for pair in _local_pairs(each, genes)], []
    else:
        pairs = [pair for each in hits for pair in _isoform_pairs(each, genes)]
        others = [id for each in hits for id in each.well_used() if id in genes.rows]
    compared = {id for pair in pairs for id in (pair.old, pair.new) if id}
    isoforms, models, notes = describe_isoforms(genes.models({*compared, *others}), result.annotation, files, runtime)
    if (foreign := sum(pair.foreign for pair in pairs)) > len(pairs) / 2:
        text = (
            f"{foreign:,} of {len(pairs):,} events share no splice site with their gene in the annotation, so what "
            "they do is unknown. Give the annotation that the events were found with."
        )
        notes.append(Note(text=text, level="warning"))
    forms, short_reads = _forms(isoforms, models), not has_long_reads(result.record.imported)
    shared = _SHARED_BY_GROUP.get(result.record.settings.bins or "")
    rows = [_local_row(p, forms) if p.place else _isoform_row(p, forms, shared, short_reads) for p in pairs]
    table = pd.DataFrame(rows, columns=list(SWITCH_COLUMNS)).astype(SWITCH_COLUMNS)
    table = table.fillna({name: "" for name, dtype in SWITCH_COLUMNS.items() if dtype == "str"})
    position = table["contrast"].map([each.contrast.name for each in hits].index).to_numpy(np.int64)
    table = table.take(np.lexsort((table["q_value"].to_numpy(), position))).reset_index(drop=True)
    directed = [each.contrast.name for each in hits if each.contrast.df == 1]
    used = [Note(text=f"The switches were described with {listing(files.roles, 20)}.")] if files.roles else []
    record = result.record.model_copy(update={"notes": result.record.notes + used})
    searched = [path.name for path in files.domains if is_library(path)]
    return replace(result, record=record, switches=Switches(table, isoforms, directed, files.roles, searched, notes))


class _Genes:
    """The isoforms of the genes that are hits, and the variants that are made of them."""

    def __init__(self, annotation: Annotation, hits: list[Hits], dropped: Collection[str]) -> None:
        table = annotation.transcripts
        named = {part for each in hits for gene in each.genes for part in _gene_ids(gene["gene_id"])}
        named |= set(table["gene_id"][table["transcript_id"].isin([id for each in hits for id in each.ids])].tolist())
        # A table from another tool may know a gene by another ID than the annotation, but by the same symbol.
        symbols = {gene["gene_name"] for each in hits for gene in each.genes} - {""}
        by_symbol = (
            table[table["gene_name"].isin(symbols)].drop_duplicates("gene_id").drop_duplicates("gene_name", keep=False)
        )
        self.of_symbol: dict[str, str] = dict(
            zip(by_symbol["gene_name"].tolist(), by_symbol["gene_id"].tolist(), strict=True)
        )
        named |= set(self.of_symbol.values())
        self.annotation = own = with_ends(annotation.select(table["gene_id"].isin(named).to_numpy()))
        table = own.transcripts
        self.ids: list[str] = table["transcript_id"].tolist()
        self.rows = {id: row for row, id in enumerate(self.ids)}
        self.structures = structures_of(own)
        self._variants: dict[str, tuple[int, Structure]] = {}
        coding = own.bases_before(table["cds_end"].to_numpy()) - own.bases_before(table["cds_start"].to_numpy())
        self.dropped = table["transcript_id"].isin(dropped).to_numpy()
        flaws = (
            coding == 0,
            (table["incomplete_start"] | table["incomplete_end"]).to_numpy(),
            (table["transcript_biotype"] == "nonsense_mediated_decay").to_numpy(),
            self.dropped,
            ~own.tagged("MANE_Select", "Ensembl_canonical", "RefSeq_Select"),
            -coding,
            -own.transcript_lengths,
        )
        order = np.lexsort(flaws[::-1])
        self.rank = np.argsort(order)
        """The lower, the better an isoform stands for its gene."""
        self.of_gene: dict[str, list[int]] = defaultdict(list)
        for row, gene in zip(order.tolist(), table["gene_id"].take(order).tolist(), strict=True):
            self.of_gene[gene].append(row)
        self.chroms: list[str] = [plain_contig(chrom) for chrom in table["chrom"].tolist()]

    def id_of(self, structure: Structure, template: int, among: list[int]) -> str:
        """The annotated isoform with these exons, if its frame is known; else a variant of the template."""
        if structure is self.structures[template]:
            return self.ids[template]
        for row in among:
            if self.structures[row].cds and self.structures[row].exons == structure.exons:
                return self.ids[row]
        edges = {edge for exon in structure.exons for edge in exon}
        moved = sorted(edges ^ {edge for exon in self.structures[template].exons for edge in exon})
        id = f"{self.ids[template]}~{moved[0] + 1}-{moved[-1]}~{structure.length}nt"
        self._variants[id] = template, structure
        return id

    def models(self, ids: set[str]) -> Annotation:
        annotated = self.annotation.select(np.array([id in ids for id in self.ids], bool))
        variants = {id: variant for id, variant in self._variants.items() if id in ids}
        if not variants:
            return annotated
        table = self.annotation.transcripts.take([row for row, _ in variants.values()]).reset_index(drop=True)
        blank = {
            name: "" for name in ("transcript_name", "transcript_biotype", "tags", "support_level") if name in table
        }
        table = table.assign(template=table["transcript_id"], transcript_id=list(variants), cds_start=-1, cds_end=-1)
        exons = [structure.exons for _, structure in variants.values()]
        starts, ends = np.concatenate(exons).T
        made = Annotation(table.assign(**blank), np.cumsum([0, *map(len, exons)]), starts, ends)
        return Annotation.concatenate([annotated, made])


def _gene_ids(name: str) -> set[str]:
    """DEXSeq names a group of overlapping genes A+B."""
    return {name, *name.split("+")}


def _isoform_pairs(hits: Hits, genes: _Genes) -> Iterator[_Pair]:
    """A bin that adds up isoforms is represented by its best one."""
    features = hits.counts.features
    members = features["transcripts"].tolist() if hits.counts.kind == "class" else None

    def isoform(feature: int) -> str | None:
        ids = members[feature].split(",") if members else [hits.ids[feature]]
        return min((id for id in ids if id in genes.rows), key=lambda id: genes.rank[genes.rows[id]], default=None)

    for row, old, new in hits.pairs():
        yield _Pair(row, isoform(old), isoform(new))


def _local_pairs(hits: Hits, genes: _Genes) -> Iterator[_Pair]:
    """Bins that show one and the same change, such as the parts of an exon, are given once."""
    seen = set()
    for row, feature in hits.local():
        if pd.isna(feature.get("start")) or pd.isna(feature.get("end")):
            yield _Pair(row, None, None, (-1, -1))
            continue
        feature = {name: value for name, value in feature.items() if not pd.isna(value)}
        place = feature["start"], feature["end"] = int(feature["start"]), int(feature["end"])
        named = sorted(at for gene in _gene_ids(row["gene_id"]) for at in genes.of_gene.get(gene, ()))
        named = named or genes.of_gene.get(genes.of_symbol.get(row["gene_name"], ""), [])
        own = sorted(
            (at for at in named if genes.chroms[at] == plain_contig(feature.get("chrom", ""))),
            key=genes.rank.__getitem__,
        )
        if len(strands := {genes.structures[at].strand for at in own}) > 1:
            strand = feature["strand"] if feature.get("strand") in strands else genes.structures[own[0]].strand
            own = [at for at in own if genes.structures[at].strand == strand]
        is_junction = hits.counts.kind == "junction" or "junction" in feature.get("feature_type", "")
        # Bins and events were built from the isoforms that passed the prefilter.
        kept = [at for at in own if not genes.dropped[at]] or own
        structures = [genes.structures[at] for at in kept]
        if is_foreign(feature, [genes.structures[at] for at in own]):
            yield _Pair(row, None, None, place, foreign=True)
            continue
        if rests_on_fragment(feature, structures):
            yield _Pair(row, None, None, place, fragment=True)
            continue
        forms = two_forms(feature, is_junction, structures)
        if forms is None:
            host = next((genes.ids[at] for at in own if genes.structures[at].bases_in(*place)), None)
            yield _Pair(row, host, None, place)
            continue
        included, excluded = (genes.id_of(each, kept[forms.template], own) for each in forms[1:])
        ids = (excluded, included) if row["delta_usage"] > 0 else (included, excluded)
        if hits.counts.kind == "event" or ids not in seen:
            seen.add(ids)
            yield _Pair(row, *ids, place)


def _forms(isoforms: Isoforms, models: Annotation) -> dict[str, Form]:
    domains = defaultdict(list)
    parts = isoforms.domains[isoforms.domains["kind"] == "domain"]
    for id, *domain in zip(
        *(parts[c].tolist() for c in ("transcript_id", "name", "first_residue", "last_residue")), strict=True
    ):
        domains[id].append(tuple(domain))
    facts = isoforms.table.drop(columns=["sequence", "protein"])
    rows = pa.Table.from_pandas(facts, preserve_index=False, nthreads=1).to_pylist()
    return {
        row["transcript_id"]: Form(structure, row, domains[row["transcript_id"]])
        for row, structure in zip(rows, structures_of(models), strict=True)
    }


def _isoform_row(pair: _Pair, forms: dict[str, Form], shared: list[str] | None, short_reads: bool) -> Row:
    row, sides = dict(pair.row), []
    for side, id in (("losing", pair.old), ("gaining", pair.new)):
        form = forms[id] if id and not shared else None
        row[f"{side}_name"] = (form and form.facts["transcript_name"]) or without_gene(row[side], row["gene_id"])
        sides.append(Side(row[f"{side}_name"], row[f"{side}_reads"], form.structure if form else None))
    row |= doubts(sides[0], sides[1], short_reads)
    if pair.old and pair.new:
        cells = compare_forms(forms[pair.old], forms[pair.new])
        row |= {name: cells.get(name) for name in shared} if shared else cells | _where(forms[pair.new])
    return row


def _local_row(pair: _Pair, forms: dict[str, Form]) -> Row:
    side = "gaining" if pair.row["delta_usage"] > 0 else "losing"
    row: Row = pair.row | local_doubts(pair.row[f"{side}_reads"], pair.fragment)
    if pair.old and pair.new:
        old, new = forms[pair.old], forms[pair.new]
        for role, form in (("losing", old), ("gaining", new)):
            id = form.facts["transcript_id"]
            row |= {role: id, f"{role}_name": form.facts["transcript_name"] or id}
        return row | _where(new) | compare_forms(old, new) | local_effects(old, new)
    if pair.old and pair.place:
        row |= _where(forms[pair.old]) | {"domains_hit": domains_at([forms[pair.old]], pair.place)}
        row[f"regions_{'gained' if side == 'gaining' else 'lost'}"] = regions_text([pair.place])
    return row


def _where(form: Form) -> Row:
    return {"chrom": form.facts["chrom"], "strand": form.structure.strand}
