"""The domains, signal peptides, membrane segments and disordered regions of isoforms, from any number of files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting.contigs import plain_contig
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.proteins import hmm
from dtu_engine.proteins.frames import Template, coded_pieces
from dtu_engine.proteins.names import TranscriptNames
from dtu_engine.proteins.predictions import KINDS, Kind, Predictions, read_predictions, recognise
from dtu_engine.views.structures import Span, Structure, structures_of

DOMAIN_COLUMNS = {
    "transcript_id": "The isoform.",
    "kind": "Domain, signal peptide, membrane segment or disordered region.",
    "name": "The domain's name.",
    "accession": "Its accession, if the source gives one.",
    "first_residue": "The first residue, counted from 1; for an HMM, that of the alignment.",
    "last_residue": "The last residue.",
    "score": "The bit score, for a searched library.",
    "source": "The file that it comes from.",
}
LEAST_CODED = 0.8
"""An isoform has a part of a UniProt track if it reads this share of its bases in frame."""

_Row = tuple[int, Kind, str, str, int, int, float]
"""The isoform's row, kind, name, accession, zero-based start, end and score."""


@dataclass(frozen=True, eq=False)
class Domains:
    table: pd.DataFrame
    """`DOMAIN_COLUMNS`, by isoform and position."""
    known: dict[Kind, np.ndarray]
    """The isoforms in which each kind was looked for by every file that has that kind."""
    notes: list[Note]


def check_domain_files(paths: Sequence[Path], has_sequences: bool) -> None:
    """Refuse at once what would otherwise fail after the analysis."""
    for path in paths:
        if not hmm.is_library(path):
            recognise(path)
        elif not has_sequences:
            raise InputError(
                f"Searching {path.name} needs the proteins. Also give the genome or transcripts (--genome)."
            )


def find_domains(
    paths: Sequence[Path], isoforms: pd.DataFrame, models: Annotation, whole: Annotation, runtime: Runtime
) -> Domains:
    """`isoforms` and `models` have a row for each isoform, with its reading frame; `whole` is all of the annotation."""
    tables, notes = [], list[Note]()
    known: dict[Kind, np.ndarray] = {}
    for path in dict.fromkeys(paths):
        kinds: set[Kind] = {"domain"}
        if hmm.is_library(path):
            proteins = isoforms["protein"].tolist()
            hits = hmm.search(path, dict.fromkeys(filter(None, proteins)), runtime)
            rows: list[_Row] = [
                (row, "domain", *hit) for row, protein in enumerate(proteins) for hit in hits.get(protein, ())
            ]
            covered = (isoforms["protein"] != "").to_numpy()
        elif (found := read_predictions(path)).genomic_parts:
            rows, kinds = list(_on_genome(path, found, isoforms, models, whole)), found.kinds
            covered = (isoforms["cds_length"] > 0).to_numpy(bool, na_value=False)
        else:
            (rows, covered), kinds = _by_name(path, found, isoforms, models, whole, notes), found.kinds
        tables.append(pd.DataFrame(rows, columns=list(DOMAIN_COLUMNS)[:-1]).assign(source=path.name))
        for kind in kinds:
            known[kind] = known.get(kind, True) & covered
    table = pd.concat(tables) if tables else pd.DataFrame(columns=list(DOMAIN_COLUMNS))
    numbers = {"transcript_id": np.int64, "first_residue": np.int64, "last_residue": np.int64, "score": float}
    table = table.astype(dict.fromkeys(DOMAIN_COLUMNS, "str") | numbers)
    table = table.sort_values(["transcript_id", "first_residue", "name"], ignore_index=True)
    # Two tools that find one helix or signal peptide must not make two of it.
    reach = table.groupby(["transcript_id", "kind"])["last_residue"].shift()
    table = table[(table["kind"] == "domain") | ~(table["first_residue"] < reach)].reset_index(drop=True)
    ids = isoforms["transcript_id"].take(table["transcript_id"]).array
    table = table.assign(transcript_id=ids, first_residue=table["first_residue"] + 1, score=table["score"].round(1))
    return Domains(table, {kind: known[kind] for kind in KINDS if kind in known}, notes)


def _by_name(
    path: Path, found: Predictions, isoforms: pd.DataFrame, models: Annotation, whole: Annotation, notes: list[Note]
) -> tuple[list[_Row], np.ndarray]:
    """The parts of the isoforms that the file names, and the mask of the isoforms that it speaks for."""
    ids, annotated = isoforms["transcript_id"].tolist(), whole.transcripts
    names = TranscriptNames([*annotated["transcript_id"].tolist(), *ids])
    named = {protein: id for protein in found.proteins if (id := names.find(protein))}
    if found.proteins and not named:
        raise InputError(
            f"{path} names no transcript of the annotation: it has {listing(found.proteins, 3)}, the annotation "
            f"{listing(annotated['transcript_id'][:3])}. Run {found.tool} on proteins.fa from 'dtu annotate'."
        )
    row_of = {id: row for row, id in enumerate(ids)}
    rows = {protein: row_of[id] for protein, id in named.items() if id in row_of}
    lengths = isoforms["protein_length"].fillna(0).to_numpy(np.int64)
    # A length may be one off, as files and tools differ in whether they count the stop codon.
    other = {row for protein, row in rows.items() if abs((found.proteins[protein] or lengths[row]) - lengths[row]) > 1}
    parts = [(rows[part.protein], *part[1:], np.nan) for part in found.parts if part.protein in rows]
    other |= {row for row, *_, end, _ in parts if end > lengths[row] + 1}
    if other:
        text = (
            f"{path.name} describes another protein than the one read here for "
            f"{listing((ids[row] for row in sorted(other)), 3)}, so it is not used for those. "
            f"Give the genome, and run {found.tool} on the proteins that are exported then."
        )
        notes.append(Note(text=text, level="warning"))
    covered = np.zeros(len(ids), bool)
    covered[list(rows.values())] = True
    if not found.lists_all:
        # Silence means no hit, unless the tool was evidently not given the proteins that are predicted here.
        saw_predicted = bool(
            set(named.values()) - set(annotated["transcript_id"][annotated["cds_start"] >= 0].tolist())
        )
        covered |= (lengths > 0) & (saw_predicted | (isoforms["cds_source"] == "annotation").to_numpy())
        silent = set(np.flatnonzero(covered).tolist()) - set(rows.values())
        covered[list(_passed_over([part for part in parts if part[0] not in other], silent, isoforms, models))] = False
    covered[list(other)] = False
    return [part for part in parts if covered[part[0]]], covered


def _passed_over(parts: list[_Row], silent: set[int], isoforms: pd.DataFrame, models: Annotation) -> set[int]:
    """The `silent` isoforms that the tool cannot have seen, as they code for all of a domain that it found."""
    genes, first, sizes = (isoforms[name].tolist() for name in ("gene_id", "first_codon", "protein_length"))
    of_gene, structures, found = defaultdict(list), structures_of(models), set()
    for row in silent:
        of_gene[genes[row]].append(row)
    for row, kind, _, _, start, end, _ in parts:
        if kind == "domain" and genes[row] in of_gene:
            domain = _coding(structures[row].of_residues(first[row], start + 1, end), structures[row].strand)
            found |= {at for at in of_gene[genes[row]] if _residues(structures[at], first[at], sizes[at], domain, 1)}
    return found


def _coding(blocks: Sequence[Span], strand: str) -> Template:
    structure = Structure(blocks, strand)
    return Template(structure, 0, structure.length, False)


def _residues(isoform: Structure, first_codon: int, size: int, part: Template, least: float) -> Span | None:
    """Where a protein of `size` residues has a part, if it reads the `least` share of its bases in frame."""
    pieces = [
        (max(start, first_codon) - first_codon, min(end - first_codon, 3 * size))
        for start, end, shift in coded_pieces(isoform, part)
        if shift == first_codon % 3 and end > first_codon and start < first_codon + 3 * size
    ]
    if not pieces or sum(end - start for start, end in pieces) < least * part.structure.length:
        return None
    return pieces[0][0] // 3, -(-pieces[-1][1] // 3)


def _on_genome(
    path: Path, found: Predictions, isoforms: pd.DataFrame, models: Annotation, whole: Annotation
) -> Iterator[_Row]:
    places = defaultdict(list)
    for part in found.genomic_parts:
        places[plain_contig(part.chrom), part.strand].append(part)
    if not {plain_contig(chrom) for chrom in whole.transcripts["chrom"].unique()} & {chrom for chrom, _ in places}:
        raise InputError(
            f"{path} and the annotation share no chromosome: it has '{found.genomic_parts[0].chrom}', the annotation "
            f"{listing(whole.transcripts['chrom'].unique(), 3)}. Give the track of the annotation's genome build."
        )
    spans = {place: np.array([(p.blocks[0][0], p.blocks[-1][1]) for p in parts]).T for place, parts in places.items()}
    coding = {place: [_coding(part.blocks, part.strand) for part in parts] for place, parts in places.items()}
    structures = structures_of(models)
    for row, (chrom, first, size) in enumerate(isoforms[["chrom", "first_codon", "protein_length"]].to_numpy()):
        structure = structures[row]
        if structure.cds is None or (place := (plain_contig(chrom), structure.strand)) not in places:
            continue
        for at in np.flatnonzero((spans[place][0] < structure.cds[1]) & (spans[place][1] > structure.cds[0])):
            part = places[place][at]
            if residues := _residues(structure, first, size, coding[place][at], LEAST_CODED):
                yield row, part.kind, part.name, "", *residues, np.nan
