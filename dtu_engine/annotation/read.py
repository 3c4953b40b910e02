"""Gene models from GTF, GFF3, or the flattened GFF of DEXSeq and QoRTs."""

from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from dtu_engine.annotation._kernels import CDS, EXON, OTHER
from dtu_engine.annotation.assemble import assemble, first_filled
from dtu_engine.annotation.flattened import bins_as_annotation, read_bins
from dtu_engine.annotation.loci import adopt_strands, split_assembled_loci
from dtu_engine.annotation.models import TAGS, Annotation
from dtu_engine.annotation.rows import Rows, find_dialect, read_rows
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.errors import InputError

_LABELS = ("transcript_name", "gene_name", "gene_biotype", "transcript_biotype")
_FLAGS = ("tag", "transcript_support_level", "partial", "start_range", "end_range")
_GTF_KEYS = ("transcript_id", "gene_id", *_LABELS, "gene_type", "transcript_type", "gene", "gene_symbol", *_FLAGS)
_GTF_KEYS_ASSEMBLED = ("ref_gene_id", "ref_gene_name")
_GFF_KEYS = ("Parent", "ID", "Name", "biotype", "geneID", *_GTF_KEYS, *_GTF_KEYS_ASSEMBLED)


def read_annotation(path: Path, runtime: Runtime = SERIAL) -> Annotation:
    """Read gene models from any common flavour of GTF or GFF3, gzipped or not, with rows in any order.

    A transcript ID that recurs on another chromosome or strand, or in another gene, gets `_dup1`, `_dup2`...
    An assembled (StringTie) locus that spans several reference genes is split between them.
    """
    path = Path(path)
    dialect = find_dialect(path)
    if dialect == "flattened":
        return bins_as_annotation(read_bins(path))
    keys, links = (_GFF_KEYS, 1) if dialect == "gff3" else (_GTF_KEYS + _GTF_KEYS_ASSEMBLED, 2)
    rows = read_rows(path, keys, links, runtime)
    parts = np.flatnonzero(rows.kind != OTHER)
    if not np.isin(rows.kind, (EXON, CDS)).any():
        raise InputError(f"{path} has no exon rows, so it describes no transcripts. Give the full GTF or GFF3 file.")
    transcripts, parts, owner = (_link_gff3 if dialect == "gff3" else _link_gtf)(path, rows, parts)
    coding, starts, ends = rows.kind[parts] != EXON, rows.start[parts], rows.end[parts]
    annotation = assemble(_with_flags(transcripts), owner, coding, starts, ends, phases=rows.phase[parts])
    return adopt_strands(split_assembled_loci(annotation))


def _either(*columns: pd.Series) -> pd.Series:
    """Per row, the first text that is not empty."""
    result = columns[0]
    for column in columns[1:]:
        if (column != "").any():
            result = result.where(result != "", column)
    return result


def _labels(records: pd.DataFrame) -> pd.DataFrame:
    """The names and biotypes, under whichever attribute a flavour keeps them."""
    return pd.DataFrame(
        {
            "transcript_name": records["transcript_name"],
            "gene_name": _either(*(records[key] for key in ("gene_name", "ref_gene_name", "gene", "gene_symbol"))),
            "gene_biotype": _either(records["gene_biotype"], records["gene_type"]),
            "transcript_biotype": _either(records["transcript_biotype"], records["transcript_type"]),
            "reference_gene": records["ref_gene_id"],
        }
        | {key: records[key] for key in _FLAGS}
    )


def _with_flags(transcripts: pd.DataFrame) -> pd.DataFrame:
    """Replace the attributes in `_FLAGS` by the columns `tags` and `support_level`."""
    # NCBI names the open ends of a partial transcript by their side on the genome, and in a GTF file not at all.
    left, right = transcripts["start_range"] != "", transcripts["end_range"] != ""
    unnamed = (transcripts["partial"] == "true") & ~left & ~right
    minus = transcripts["strand"] == "-"
    partial = {"mRNA_start_NF": left.mask(minus, right) | unnamed, "mRNA_end_NF": right.mask(minus, left) | unnamed}
    codes, texts = pd.factorize(transcripts["tag"])
    bits = np.zeros(len(transcripts), np.int64)
    for position, tag in enumerate(TAGS):
        has_tag = texts.str.contains(tag.replace("_", "[_ ]"))[codes] | np.asarray(partial.get(tag, False))
        bits |= has_tag.astype(np.int64) << position
    codes, kinds = pd.factorize(bits)
    joined = [",".join(tag for position, tag in enumerate(TAGS) if kind >> position & 1) for kind in kinds]
    level = transcripts["transcript_support_level"].str.slice(0, 1)
    return transcripts.drop(columns=list(_FLAGS)).assign(
        tags=pd.array(joined, dtype="str").take(codes), support_level=level.where(level.str.isdigit(), "")
    )


def _require(path: Path, rows: Rows, parts: np.ndarray, named: np.ndarray, attribute: str) -> np.ndarray:
    """The parts whose record is `named`. A coding row may lack its link; an exon may not."""
    linked = named[rows.record[parts]]
    lost = parts[~linked & (rows.kind[parts] == EXON)] if linked.any() else parts
    if len(lost):
        raise InputError(
            f"{path}, line {rows.line[lost[0]]}: this row has no {attribute}, so it belongs to no transcript. "
            "Add the attribute or remove the row."
        )
    return parts[linked]


def _link_gtf(path: Path, rows: Rows, parts: np.ndarray) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The transcripts, the rows that are their parts, and each part's transcript."""
    records, labels = rows.records, _labels(rows.records)
    named = (records["transcript_id"] != "").to_numpy()
    # NCBI gives the exons of some pseudogenes an empty transcript ID.
    lone = ~named & (records["type"] == "exon").to_numpy() & (records["gene_id"] != "").to_numpy() & named.any()
    ids = records["transcript_id"].mask(lone, records["gene_id"]) if lone.any() else records["transcript_id"]
    parts = _require(path, rows, parts, named | lone, "transcript_id")
    genes = records["gene_id"]
    if (genes == "").any():
        same_id = pd.factorize(ids)[0]
        genes = _either(genes, first_filled(genes, same_id).take(same_id).set_axis(ids.index), labels["gene_name"], ids)
    keys = records[["chrom", "strand"]].assign(transcript_id=ids, gene_id=genes)
    group = keys.groupby(list(keys.columns), sort=False).ngroup().to_numpy()
    first = np.unique(group, return_index=True)[1]
    transcripts = keys.take(first).reset_index(drop=True)
    gene = pd.factorize(genes)[0]
    for name, column in labels.items():
        transcripts[name] = first_filled(column, group)
        if name in ("gene_name", "gene_biotype"):
            # Only a gene's own row speaks for all its transcripts: an assembled locus may hold several names.
            of_gene = first_filled(column.where(~named, ""), gene).take(gene[first]).reset_index(drop=True)
            transcripts[name] = _either(transcripts[name], of_gene)
    return transcripts, parts, group[rows.record[parts]]


def _link_gff3(path: Path, rows: Rows, parts: np.ndarray) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """As `_link_gtf`. A part names its transcripts as parents, and the topmost ancestor is the gene."""
    records = rows.records
    parts = _require(path, rows, parts, (records["Parent"] != "").to_numpy(), "Parent")
    used, part_record = np.unique(rows.record[parts], return_inverse=True)
    parents = records["Parent"].take(used).reset_index(drop=True)
    if parents.str.contains(",", regex=False).any():
        parents = parents.str.split(",").explode().astype("str")
    links = records[["chrom", "strand"]].take(used[parents.index]).assign(ID=parents.array, record=used[parents.index])
    group = links.groupby(["ID", "chrom", "strand"], sort=False).ngroup().to_numpy()
    pairs = pd.DataFrame({"part": parts, "key": part_record}).merge(
        pd.DataFrame({"key": parents.index, "owner": group}), on="key"
    )
    links = links.take(np.unique(group, return_index=True)[1]).reset_index(drop=True)

    nodes = records.take(rows.record[rows.kind == OTHER])
    nodes = nodes[nodes["ID"] != ""].drop_duplicates("ID").set_index("ID", drop=False)
    own = nodes.reindex(links["ID"], fill_value="").reset_index(drop=True)
    gene_key = links["ID"]
    for _ in range(4):
        above = nodes["Parent"].reindex(gene_key, fill_value="").reset_index(drop=True)
        gene_key = _either(above.str.replace(r",.*", "", regex=True), gene_key)
    gene = nodes.reindex(gene_key, fill_value="").reset_index(drop=True)
    part = records.take(links["record"]).reset_index(drop=True)

    of_part, of_own, of_gene = _labels(part), _labels(own), _labels(gene)
    is_top = gene_key == links["ID"]
    declared_gene = _either(gene["gene_id"], own["gene_id"], own["geneID"], part["gene_id"])
    transcripts = pd.DataFrame({name: _either(of_own[name], of_gene[name], of_part[name]) for name in of_own})
    transcripts = transcripts.assign(
        # A gene is partial if any of its transcripts is.
        **{key: of_own[key].where(own["ID"] != "", of_part[key]) for key in _FLAGS},
        transcript_id=_public_id(
            links["ID"], _either(own["transcript_id"], part["transcript_id"].mask(own["ID"] != "", ""))
        ),
        gene_id=_public_id(gene_key.mask(is_top & (declared_gene != ""), declared_gene), declared_gene),
        transcript_name=_either(transcripts["transcript_name"], own["Name"]),
        gene_name=_either(transcripts["gene_name"], gene["Name"]),
        gene_biotype=_either(transcripts["gene_biotype"], gene["biotype"]),
        transcript_biotype=_either(transcripts["transcript_biotype"], own["biotype"]),
        chrom=links["chrom"],
        strand=links["strand"],
    )
    return transcripts.apply(_unescape), pairs["part"].to_numpy(), pairs["owner"].to_numpy()


def _public_id(internal: pd.Series, declared: pd.Series) -> pd.Series:
    """The ID that the same source's GTF uses. GENCODE marks the copies on Y in the `ID` attribute alone."""
    bare = internal.str.replace(r"^(?:(?:transcript|gene|Transcript|Gene):|(?:rna|gene)-)", "", regex=True)
    return declared.where((declared != "") & ~bare.str.contains(r"_PAR_Y$|^ENS[GT]R\d"), bare)


def _unescape(column: pd.Series) -> pd.Series:
    return column.map(unquote) if column.str.contains("%", regex=False).any() else column
