import gzip
import random

import numpy as np
import pandas as pd
import pytest

from dtu_engine.annotation.loci import describe_loci
from dtu_engine.annotation.read import read_annotation
from dtu_engine.annotation.write import write_gtf
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError
from tests.readers.studies import gtf_row, write


def models(annotation, *more):
    table = annotation.transcripts
    about = table[["gene_id", "chrom", "strand", *more]].to_numpy().tolist()
    return {name: (*about[row], annotation.exons(row)) for row, name in enumerate(table["transcript_id"])}


def rows(*cells):
    return "".join(f"1\tx\t{kind}\t{start}\t{end}\t.\t-\t.\t{attributes}\n" for kind, start, end, attributes in cells)


def gtf_flavour(gene_row, attributes):
    parts = [("T1", 11, 20), ("T1", 41, 60), ("T2", 11, 20), ("T2", 71, 80)]
    exons = [("exon", start, end, attributes.format(name)) for name, start, end in parts]
    return rows(*([("gene", 11, 80, gene_row)] if gene_row else []), *exons)


def gff_flavour(gene, transcript, prefix):
    return "##gff-version 3\n" + rows(
        ("gene", 11, 80, gene),
        *(("mRNA", 11, 80, transcript.format(name)) for name in ("T1", "T2")),
        ("exon", 11, 20, f"Parent={prefix}T1,{prefix}T2"),
        ("exon", 41, 60, f"ID=e2;Parent={prefix}T1"),
        ("exon", 71, 80, f"Parent={prefix}T2"),
    )


ENSEMBL = gtf_flavour('gene_id "G"; gene_name "Abc";', 'gene_id "G"; gene_version "2"; transcript_id "{}";')
FLAVOURS = {
    "Ensembl": ENSEMBL,
    "Windows": "\ufeff" + ENSEMBL.replace("\n", "\r\n"),
    "gzipped": gzip.compress(ENSEMBL.encode()),
    "unsorted, with a row twice": "".join([*reversed(ENSEMBL.splitlines(True)), ENSEMBL.splitlines(True)[2]]),
    "NCBI": gtf_flavour(
        'gene_id "G"; transcript_id ""; gene "Abc"; ', 'gene_id "G"; transcript_id "{}"; note "a; b"; '
    ),
    "exon rows only": gtf_flavour("", 'transcript_id "{}"; gene_id "G"; gene_name "Abc"'),
    "unquoted": gtf_flavour("", "gene_id G; transcript_id {}; gene_name Abc"),
    "GFF3": gff_flavour("ID=G;Name=A%62c", "ID={};Parent=G", "") + "##FASTA\n>1\nACGT\n",
    "Ensembl GFF3": gff_flavour("ID=gene:G;Name=Abc;gene_id=G", "ID=transcript:{};Parent=gene:G", "transcript:"),
    "RefSeq GFF3": gff_flavour("ID=gene-G;gene=Abc", "ID=rna-{0};Parent=gene-G;transcript_id={0}", "rna-"),
}


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_every_flavour_gives_the_same_models(tmp_path, flavour):
    assert models(read_annotation(write(tmp_path / "genes", FLAVOURS[flavour])), "gene_name") == {
        "T1": ("G", "1", "-", "Abc", [(10, 20), (40, 60)]),
        "T2": ("G", "1", "-", "Abc", [(10, 20), (70, 80)]),
    }


def test_gencode_gtf_and_gff3_agree_down_to_the_coding_region(shared):
    gtf, gff = (read_annotation(shared / f"annotation/flavours/gencode.v25.{end}") for end in ("gtf", "gff3"))
    details = "gene_name", "transcript_name", "gene_biotype", "transcript_biotype", "cds_start", "cds_end"
    assert models(gtf, *details) == models(gff, *details)
    assert gtf.transcripts["transcript_id"].str.endswith("_PAR_Y").sum() == 12


def test_every_shared_annotation_keeps_all_its_exons(shared):
    files = [path for path in (shared / "annotation").rglob("*") if path.is_file()]
    assert len(files) >= 11
    for path in files:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        annotation = read_annotation(path)
        coding_only = 13 if "AaegL5" in path.name else 0
        assert len(annotation.exon_starts) == data.count(b"\texon\t") + coding_only, path.name
        assert annotation.transcripts["transcript_id"].is_unique


def test_the_order_of_rows_does_not_matter_and_a_written_gtf_reads_back(shared, tmp_path):
    source = shared / "bam/airway/Homo_sapiens.GRCh37.75_subset.gtf"
    lines = source.read_text().splitlines(True)
    random.Random(1).shuffle(lines)
    annotation = read_annotation(source)
    assert models(read_annotation(write(tmp_path / "shuffled.gtf", "".join(lines)))) == models(annotation)
    write_gtf(annotation, tmp_path / "again.gtf.gz")
    again = read_annotation(tmp_path / "again.gtf.gz")
    pd.testing.assert_frame_equal(again.transcripts, annotation.transcripts)
    assert np.array_equal(again.exon_starts, annotation.exon_starts)


def test_a_flattened_gff_gives_the_transcripts_it_was_cut_from(shared):
    folder = shared / "counts/rat-junctionseq"
    flat, full = (models(read_annotation(folder / name)) for name in ("JunctionSeq.flat.gff.gz", "anno.gtf.gz"))
    assert {name: model[1:] for name, model in flat.items()} == {name: model[1:] for name, model in full.items()}


def test_a_gene_in_several_places_is_noted_and_keeps_its_loci_apart(tmp_path):
    places = [("T", "chrY", "+"), ("T", "chrX", "+"), ("U", "chrX", "-")]
    text = "".join(gtf_row(name, "G", 1, 9, chrom, strand) for name, chrom, strand in places)
    annotation = read_annotation(write(tmp_path / "genes.gtf", text))
    assert annotation.transcripts["transcript_id"].tolist() == ["T_dup1", "T", "U"]
    assert annotation.locus_index.tolist() == [0, 1, 2]
    assert "several chromosomes or on both strands: 'G'" in describe_loci(annotation)[0].text


@pytest.mark.parametrize("attribute", ["ref_gene_id", "gene_name"])
def test_an_assembled_locus_is_split_by_reference_gene(tmp_path, attribute):
    text = gtf_row("A1", "MSTRG.1", 1, 500, more=f' {attribute} "A";')
    text += gtf_row("B1", "MSTRG.1", 900, 1500, more=f' {attribute} "B";')
    text += gtf_row("MSTRG.1.3", "MSTRG.1", 100, 1000) + gtf_row("MSTRG.1.4", "MSTRG.1", 600, 700)
    text += gtf_row("C1", "MSTRG.2", 5000, 6000, more=f' {attribute} "C";')
    annotation = read_annotation(write(tmp_path / "merged.gtf", text))
    genes = {name: model[0] for name, model in models(annotation).items()}
    assert genes == {
        "A1": "A",
        "MSTRG.1.3": "A",
        "B1": "B",
        "MSTRG.1.4": "MSTRG.1",
        "C1": "C" if attribute == "ref_gene_id" else "MSTRG.2",
    }
    assert models(annotation)["B1"][-1] == [(899, 1500)]
    assert "split by gene: 'MSTRG.1'" in describe_loci(annotation)[0].text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        (ENSEMBL + "1\tx\texon\t5", "line 6: 4 of the 9"),
        (ENSEMBL + '1\tx\texon\t5\t9\t.\t-\t.\tgene_id "G"; transcript_id "T', "line 6.*cut short"),
        (ENSEMBL.replace("\t", " "), "line 1.*tabs"),
        (ENSEMBL.replace("41\t60", "60\t41"), "line 3: '60' to '41'"),
        (ENSEMBL.replace("\t-\t", "\t-1\t"), "line 1: the strand is '-1'"),
        (ENSEMBL.replace("transcript_id", "name"), "line 2.*no transcript_id"),
        (ENSEMBL.replace("exon", "region"), "no exon rows"),
    ],
    ids=range(8),
)
def test_a_broken_annotation_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_annotation(write(tmp_path / "genes.gtf", text))


def test_chunks_and_threads_change_neither_models_nor_line_numbers(shared, tmp_path, monkeypatch):
    source = shared / "bam/airway/Homo_sapiens.GRCh37.75_subset.gtf"
    whole = read_annotation(source)
    monkeypatch.setattr("dtu_engine.annotation.rows._CHUNK", 5000)
    assert models(read_annotation(source, Runtime(threads=3)), "cds_end") == models(whole, "cds_end")
    lines = source.read_bytes().count(b"\n")
    with pytest.raises(InputError, match=f"line {lines + 1}: the encoding"):
        read_annotation(write(tmp_path / "genes.gtf", source.read_bytes() + b"# \xff\n"), Runtime(threads=3))
