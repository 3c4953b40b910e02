"""What is known of each isoform: from the annotation, and from sequences and domain files where they are given."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.annotation.ends import incomplete_ends
from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.counting.contigs import plain_contig
from dtu_engine.errors import Note
from dtu_engine.io.tsv import write_tsv
from dtu_engine.proteins.code import STOP, STOP_CODONS, translate
from dtu_engine.proteins.domains import Domains, find_domains
from dtu_engine.proteins.fasta import fasta_text
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.proteins.frames import Template, annotated_frames, predict_frame, with_stop_codon
from dtu_engine.proteins.sequences import read_sequences
from dtu_engine.views.gene import Domain, Isoform
from dtu_engine.views.structures import NMD_DISTANCE, Structure

ISOFORM_COLUMNS = {
    "transcript_id": "The isoform.",
    "transcript_name": "Its name, if the annotation gives one.",
    "gene_id": "Its gene.",
    "gene_name": "The gene's symbol.",
    "biotype": "As annotated.",
    "chrom": "Its chromosome.",
    "start": "Its leftmost base.",
    "end": "Its rightmost base.",
    "strand": "Its strand.",
    "exons": "The number of its exons.",
    "length": "In bases, spliced.",
    "coding": "Whether it codes for a protein. Empty if that is unknown.",
    "cds_source": "Where the reading frame comes from: annotation, annotated start, annotated frame or longest frame.",
    "cds_start": "The leftmost base of the coding region on the genome.",
    "cds_end": "Its rightmost base.",
    "cds_length": "In bases, with the stop codon.",
    "utr5_length": "The bases before the coding region.",
    "utr3_length": "The bases after it.",
    "protein_length": "In residues.",
    "has_start_codon": "False if the coding region breaks off at its 5′ end.",
    "has_stop_codon": "False if it breaks off at its 3′ end.",
    "nmd": f"Whether the stop codon lies over {NMD_DISTANCE} bases before the last junction, which makes decay likely.",
    "incomplete_start": "Whether the model only breaks off at its 5′ end, as flagged or as inferred.",
    "incomplete_end": "The same for its 3′ end.",
    "support_level": "Ensembl's transcript support level, from 1 (best) to 5.",
    "mane": "Whether it is a MANE Select or MANE Plus Clinical transcript.",
    "canonical": "Whether it is Ensembl's canonical transcript or RefSeq Select.",
    "domain_count": "The number of its domains. This and the next are empty where they were not looked for.",
    "domains": "Their names, from the N terminus, with semicolons between them.",
    "signal_peptide": "Whether it has one.",
    "membrane_segments": "How often it crosses a membrane.",
    "disordered_residues": "The residues in its disordered regions.",
}
SHORTEST_NOVEL_PROTEIN = 100
"""In residues. A longest frame that is shorter could be there by chance, and does not make an isoform coding."""
_SEARCHED = ["domain_count", "signal_peptide", "membrane_segments", "disordered_residues"]
REREAD = (
    "This annotation was read by version 0.1.0, which kept no flags for incomplete ends, support level, MANE or "
    "canonical isoforms, and no phases. To get them, add the GTF or GFF3 file again, import the dataset with it, and "
    "repeat the analysis."
)


@dataclass(frozen=True, eq=False)
class Isoforms:
    table: pd.DataFrame
    """`ISOFORM_COLUMNS`, zero-based; `first_codon`, its offset; `sequence` and `protein`, empty where unknown."""
    domains: pd.DataFrame
    """`DOMAIN_COLUMNS`."""

    def facts(self) -> pd.DataFrame:
        """The table as users get it."""
        return self.table[list(ISOFORM_COLUMNS)].assign(cds_start=self.table["cds_start"] + 1)

    def fasta(self, column: str) -> Iterator[str]:
        """The records of `protein` or `sequence`, named by transcript ID."""
        return fasta_text(zip(self.table["transcript_id"].tolist(), self.table[column].tolist(), strict=True))

    def filled_in(self, isoforms: list[Isoform]) -> list[Isoform]:
        """The isoforms of a gene's page, with the reading frames and domains that are known here."""
        ids = [isoform.id for isoform in isoforms]
        table, parts = (each[each["transcript_id"].isin(ids)] for each in (self.table, self.domains))
        known = {row["transcript_id"]: row for row in table[table["coding"].fillna(False)].to_dict("records")}
        domains = defaultdict(list)
        for part in parts.to_dict("records"):
            domains[part["transcript_id"]].append(Domain(*(part[field.name] for field in fields(Domain))))

        def filled(isoform: Isoform, row: dict[str, Any]) -> Isoform:
            looked = any(row[name] is not None for name in _SEARCHED)
            return replace(
                isoform,
                structure=replace(isoform.structure, cds=(row["cds_start"], row["cds_end"])),
                domains=domains[isoform.id] if looked else None,
                first_codon=row["first_codon"],
                protein_length=row["protein_length"],
            )

        return [filled(isoform, known[isoform.id]) if isoform.id in known else isoform for isoform in isoforms]

    def write(self, folder: Path) -> None:
        """Write isoforms.tsv, and where there is something to put in them, the FASTA files and domains.tsv."""
        write_tsv(self.facts(), folder / "isoforms.tsv")
        if (self.table["sequence"] != "").any():
            for name, column in (("proteins.fa", "protein"), ("transcripts.fa", "sequence")):
                with (folder / name).open("w", encoding="utf-8", newline="\n") as file:
                    file.writelines(self.fasta(column))
        if self.table[_SEARCHED].notna().any(axis=None):
            write_tsv(self.domains, folder / "domains.tsv")


def with_ends(annotation: Annotation) -> Annotation:
    """Add the columns that `describe_isoforms` needs, which can only be worked out from whole genes."""
    ends = incomplete_ends(annotation)
    table = annotation.transcripts.assign(incomplete_start=ends.start, incomplete_end=ends.end, template="")
    return replace(annotation, transcripts=table)


def describe_isoforms(
    wanted: Annotation, whole: Annotation, files: ProteinFiles, runtime: Runtime = SERIAL
) -> tuple[Isoforms, Annotation, list[Note]]:
    """The facts on the `wanted` isoforms, their models with the reading frames filled in, and what to tell the user.

    `wanted` comes from `with_ends`. A row may be a variant that is not in the `whole` annotation; its `template`
    then names the isoform whose start codon it uses.
    """
    notes = [] if "tags" in whole.transcripts else [Note(text=REREAD, level="warning")]
    sequences = [""] * len(wanted.transcripts)
    if files.genome:
        runtime.report(0, "Reading the sequences")
        sequences, missing = read_sequences(files.genome, wanted, whole)
        notes += missing
    runtime.report(0.1, "Finding the reading frames")
    genes = whole.transcripts["gene_id"].isin(wanted.transcripts["gene_id"].unique())
    coding = whole.select((genes & (whole.transcripts["cds_start"] >= 0)).to_numpy())
    frames = _frames(wanted, coding, sequences)
    models = replace(wanted, transcripts=wanted.transcripts.assign(**frames[["cds_start", "cds_end"]]))
    table = _facts(models, frames, coding).assign(sequence=pd.array(sequences, dtype="str"))
    found = find_domains(files.domains, table, models, whole, runtime.stage(0.2, 1, "Finding the domains"))
    return Isoforms(table.assign(**_domain_facts(table, found)), found.table), models, notes + found.notes


def _templates(coding: Annotation) -> dict[Any, list[Template]]:
    """The coding isoforms by gene, chromosome and strand, and by their own ID."""
    table = coding.transcripts
    found: dict[Any, list[Template]] = defaultdict(list)
    first, stop = annotated_frames(coding)
    has_start = ~coding.tagged("cds_start_NF") & (np.asarray(table.get("cds_phase", 0)) == 0)
    names = zip(*(table[name].tolist() for name in ("transcript_id", "gene_id", "chrom", "strand")), strict=True)
    for row, (id, gene, chrom, strand) in enumerate(names):
        if first[row] >= 0:
            template = Template(Structure(coding.exons(row), strand), int(first[row]), int(stop[row]), has_start[row])
            found[gene, chrom, strand].append(template)
            found[id].append(template)
    return found


def _frames(wanted: Annotation, coding: Annotation, sequences: list[str]) -> pd.DataFrame:
    """Per isoform: the offsets `first` and `stop`, `cds_start`, `cds_end`, `source`, `protein`, and `looked`.

    The last says whether a frame would have been found if there were one.
    """
    table = wanted.transcripts
    first, stop = annotated_frames(wanted)
    spans = table[["cds_start", "cds_end"]].to_numpy(np.int64, copy=True)
    spans[first < 0] = -1
    sources, proteins = np.where(first >= 0, "annotation", "").astype(object), [""] * len(table)
    has_sequence = np.array([bool(sequence) for sequence in sequences], bool)
    # Mitochondria have genetic codes of their own.
    nuclear = table["chrom"].isin([name for name in table["chrom"].unique() if plain_contig(name) != "mt"])
    readable = has_sequence & (nuclear & (table["strand"] != ".")).to_numpy()
    open_genes = table["gene_id"][readable & (first < 0)].unique()
    templates = _templates(coding.select(coding.transcripts["gene_id"].isin(open_genes).to_numpy()))
    may_code = table["gene_biotype"].isin(["", "protein_coding"]).to_numpy()
    selenium = wanted.tagged("seleno")
    names = zip(*(table[name].tolist() for name in ("template", "gene_id", "chrom", "strand")), strict=True)
    for row, (template, gene, chrom, strand) in enumerate(names):
        if not readable[row]:
            continue
        sequence, before = sequences[row], stop[row]
        if first[row] >= 0:
            stop[row] = with_stop_codon(sequence, first[row], stop[row])
        else:
            own = templates.get(template or (gene, chrom, strand), [])
            frame = predict_frame(sequence, Structure(wanted.exons(row), strand), own) if own or may_code[row] else None
            if frame is None:
                continue
            first[row], stop[row], sources[row] = frame
        if stop[row] != before:
            pieces = Structure(wanted.exons(row), strand).on_genome(first[row], stop[row])
            spans[row] = pieces[0][0], pieces[-1][1]
        protein = translate(sequence[first[row] : stop[row]]).removesuffix(STOP)
        proteins[row] = protein.replace(STOP, "U") if selenium[row] else protein
    ended = [sequence[end - 3 : end] in STOP_CODONS for sequence, end in zip(sequences, stop.tolist(), strict=True)]
    columns = {"first": first, "stop": stop, "cds_start": spans[:, 0], "cds_end": spans[:, 1], "looked": readable}
    texts = {"source": pd.array(sources, dtype="str"), "protein": pd.array(proteins, dtype="str")}
    return pd.DataFrame(columns | texts | {"ended": np.array(ended, bool)})


def _facts(models: Annotation, frames: pd.DataFrame, coding: Annotation) -> pd.DataFrame:
    table, lengths, offsets = models.transcripts, models.transcript_lengths, models.exon_offsets
    first, stop, looked, protein = frames["first"], frames["stop"], frames["looked"], frames["protein"]
    framed, whole_codons = first >= 0, (stop - first) % 3 == 0
    phase = np.where(frames["source"] == "annotation", table.get("cds_phase", 0), 0)
    has_start = ~models.tagged("cds_start_NF") & (phase == 0) & ~(looked & (first < 3) & ~protein.str.startswith("M"))
    # A frame that had to be found without the gene's start codon may begin before an incomplete model does.
    has_start &= ~(table["incomplete_start"] & frames["source"].isin(["annotated frame", "longest frame"]))
    has_stop = whole_codons & frames["ended"].where(looked, ~models.tagged("cds_end_NF"))
    residues = protein.str.len().where(looked, (stop - first) // 3 - has_stop)
    is_coding = framed & ((frames["source"] != "longest frame") | (residues >= SHORTEST_NOVEL_PROTEIN))
    last_exon = np.where(table["strand"] == "-", offsets[:-1], offsets[1:] - 1)
    nmd = is_coding & (lengths - (models.exon_ends - models.exon_starts)[last_exon] - stop > NMD_DISTANCE)
    settled = framed | looked | _annotated_as_noncoding(table, coding.transcripts)

    def if_framed(values: pd.Series, dtype: str = "Int64") -> pd.Series:
        return values.astype(dtype).where(framed)

    own = {
        "biotype": table["transcript_biotype"],
        "start": models.exon_starts[offsets[:-1]],
        "end": models.exon_ends[offsets[1:] - 1],
        "exons": np.diff(offsets),
        "length": lengths,
        "coding": is_coding.astype("boolean").where(settled),
        "cds_source": frames["source"],
        "cds_start": if_framed(frames["cds_start"]),
        "cds_end": if_framed(frames["cds_end"]),
        "cds_length": if_framed(stop - first + phase),
        "utr5_length": if_framed(first - phase),
        "utr3_length": if_framed(lengths - stop),
        "protein_length": if_framed(residues),
        "has_start_codon": if_framed(has_start, "boolean"),
        "has_stop_codon": if_framed(has_stop, "boolean"),
        "nmd": nmd.astype("boolean").where(settled),
        "support_level": table.get("support_level", ""),
        "mane": models.tagged("MANE_Select", "MANE_Plus_Clinical"),
        "canonical": models.tagged("Ensembl_canonical", "RefSeq_Select"),
        "first_codon": first,
        "protein": protein,
    }
    return table[[name for name in ISOFORM_COLUMNS if name in table]].assign(**own)


def _annotated_as_noncoding(table: pd.DataFrame, coding: pd.DataFrame) -> pd.Series:
    """Whether the lack of a coding region is the annotators' verdict. For an assembled isoform it says nothing."""
    biotype = table["transcript_biotype"]
    typed = table["gene_id"].isin(coding["gene_id"][coding["transcript_biotype"] != ""].unique())
    untyped_verdict = table["gene_id"].isin(coding["gene_id"].unique()) & ~typed
    verdict = untyped_verdict.where(biotype == "", ~biotype.str.contains("protein_coding|nonsense_mediated|mRNA"))
    return verdict & (table["template"] == "")


def _domain_facts(table: pd.DataFrame, found: Domains) -> dict[str, pd.Series]:
    ids, parts = table["transcript_id"], found.table
    noncoding = (~table["coding"]).to_numpy(bool, na_value=False)

    def total(kind: str, values: pd.Series | int = 1) -> pd.Series:
        if kind not in found.known:
            return pd.Series(pd.NA, ids.index, "Int64")
        sums = parts.assign(value=values)[parts["kind"] == kind].groupby("transcript_id")["value"].sum()
        return ids.map(sums).fillna(0).astype("Int64").where(found.known[kind] | noncoding)

    names = parts[parts["kind"] == "domain"].groupby("transcript_id")["name"].agg(";".join)
    return {
        "domain_count": total("domain"),
        "domains": ids.map(names).astype("str").fillna(""),
        "signal_peptide": total("signal peptide") > 0,
        "membrane_segments": total("membrane segment"),
        "disordered_residues": total("disordered region", parts["last_residue"] - parts["first_residue"] + 1),
    }
