"""Proteins and domains of real genomes, against gffread and hmmsearch."""

import gzip
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from dtu_engine.annotation.read import read_annotation
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError
from dtu_engine.proteins import hmm
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.proteins.isoforms import describe_isoforms, with_ends

GENOMES = {
    "fly": ("fly-excerpt/dm6.small.gtf.gz", "fly-excerpt/dm6.small.fa.gz"),
    "human": ("human-excerpt-pacbio/example.gff.gz", "human-excerpt-pacbio/example.fa.gz"),
}


def describe(annotation, genome=None, domains=(), cache=None):
    files = ProteinFiles(genome=genome, domains=domains)
    return describe_isoforms(with_ends(annotation), annotation, files, Runtime(threads=1, cache=cache))[0]


def unpacked(path, folder):
    (target := folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return target


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture(params=GENOMES)
def files(request, shared):
    return [shared / "genomes" / name for name in GENOMES[request.param]]


@needs("gffread")
def test_annotated_coding_regions_translate_as_in_gffread(files, tmp_path):
    models, genome = (unpacked(path, tmp_path) for path in files)
    subprocess.run(["gffread", "-S", "-y", tmp_path / "y.fa", "-g", genome, models], check=True, capture_output=True)
    records = (record.split("\n", 1) for record in (tmp_path / "y.fa").read_text().split(">")[1:])
    expected = {name.split()[0]: letters.replace("\n", "").removesuffix("*") for name, letters in records}
    table = describe(read_annotation(files[0]), files[1]).table.query("cds_source == 'annotation'")
    assert len(expected) >= 200
    assert dict(zip(table["transcript_id"], table["protein"], strict=True)) == expected


def test_hidden_coding_regions_are_recovered_from_one_isoform_of_the_gene(files):
    annotation = read_annotation(files[0])
    truth = describe(annotation, files[1]).table
    whole = (truth["cds_source"] == "annotation") & (truth["has_start_codon"] & truth["has_stop_codon"]).fillna(False)
    hidden = ~truth.index.isin(truth[whole].drop_duplicates("gene_id").index)
    table = annotation.transcripts.assign(tags="", transcript_biotype="")
    table.loc[hidden, ["cds_start", "cds_end", "cds_phase"]] = -1, -1, 0
    found = describe(replace(annotation, transcripts=table), files[1]).table
    recovered = (found["protein"] == truth["protein"])[whole & hidden]
    assert len(recovered) > 50
    assert recovered.mean() >= 0.85


@needs("hmmsearch")
def test_domains_are_those_of_hmmsearch_and_come_from_the_cache_next_time(shared, tmp_path, monkeypatch):
    files = [shared / "genomes" / name for name in GENOMES["human"]]
    annotation, library = read_annotation(files[0]), shared / "genomes/pfam_subset.hmm.gz"
    found = describe(annotation, files[1], [library], tmp_path)
    found.write(tmp_path)
    command = ["hmmsearch", "--cut_ga", "--cpu", "0", "--domtblout", tmp_path / "hits", unpacked(library, tmp_path)]
    subprocess.run([*command, tmp_path / "proteins.fa"], check=True, capture_output=True)
    rows = (line.split() for line in (tmp_path / "hits").read_text().splitlines() if not line.startswith("#"))
    expected = sorted((row[0], row[3], int(row[17]), int(row[18]), float(row[13])) for row in rows)
    ours = found.domains[["transcript_id", "name", "first_residue", "last_residue", "score"]]
    assert len(expected) > 20
    assert sorted(ours.itertuples(index=False, name=None)) == expected
    monkeypatch.setattr(hmm, "read_models", None)
    assert describe(annotation, files[1], [library], tmp_path).domains.equals(found.domains)


def test_transcript_sequences_give_the_same_proteins_as_the_genome(shared):
    models, genome = (shared / "genomes" / name for name in GENOMES["fly"])
    annotation = read_annotation(models)
    first, second = (describe(annotation, path) for path in (genome, genome.with_name("dm6.small.transcriptome.fa.gz")))
    given = second.table["sequence"] != ""
    assert given.sum() > 300
    assert first.table[given].equals(second.table[given])


def test_a_genome_that_does_not_fit_is_refused_with_the_evidence(files, shared):
    annotation = read_annotation(files[0])
    other = next(shared / "genomes" / genome for _, genome in GENOMES.values() if not genome.endswith(files[1].name))
    with pytest.raises(InputError, match=r"does not fit the annotation: it has the sequence of only 0 of \d+"):
        describe(annotation, other)
    shifted = replace(annotation, exon_starts=annotation.exon_starts + 7, exon_ends=annotation.exon_ends + 7)
    with pytest.raises(InputError, match=r"only \d+ of [\d,]+ introns checked have the ends GT-AG"):
        describe(shifted, files[1])


def test_a_uniprot_track_is_placed_on_the_proteins_that_read_it_in_frame(shared):
    models, genome = (shared / "genomes" / name for name in GENOMES["human"])
    found = describe(read_annotation(models), None, [genome.with_name("example_anno_domains.csv.gz")])
    bard1 = found.table.query("transcript_name == 'BARD1-201'")["transcript_id"].item()
    repeats = found.domains.query(f"transcript_id == '{bard1}' and name == 'BRCT'")
    # The track's own column `position` gives these residues of Q99728.
    assert np.array_equal(repeats[["first_residue", "last_residue"]], [[560, 653], [667, 777]])
