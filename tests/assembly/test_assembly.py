import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dtu_engine import Counts, InputError, Inputs, Runtime, read_study, run
from dtu_engine.annotation.models import Annotation
from dtu_engine.annotation.read import read_annotation
from dtu_engine.annotation.write import write_gtf
from dtu_engine.assembly.isoforms import Isoform, isoforms_of
from dtu_engine.assembly.junctions import complete_junctions
from dtu_engine.assembly.merge import merge_assemblies
from tests.backend.servers import in_process
from tests.events.genes import annotation_of
from tests.events.test_events import _sam

A, B, C, D = (100, 400), (1000, 1200), (2000, 2200), (3000, 3400)
FAR = (9000, 9200), (9500, 9900)
KNOWN = [Isoform("1", "+", (A, B, C, D), "g"), Isoform("1", "+", FAR, "next")]

needs_stringtie = pytest.mark.skipif(not shutil.which("stringtie"), reason="needs StringTie")


@pytest.mark.parametrize(
    ("exons", "samples", "genes"),
    [
        ((A, C, D), 2, ["g"]),
        ((A, C, D), 1, []),
        ((A, (1000, 2200), D), 2, []),  # No novel intron.
        ((A, B, (2000, 2150), *FAR), 2, []),  # Read-through.
        (((150, 300), (3100, 3300)), 2, ["g"]),  # No splice site in common, but exons.
        (((5000, 5200), (6000, 6200)), 2, ["novel-gene"]),
    ],
)
def test_what_the_merge_keeps(exons, samples, genes):
    novel = merge_assemblies([[(Isoform("1", "+", exons), 9.0)]] * samples, KNOWN)
    assert [isoform.gene_id[:10] for isoform in novel] == genes


def test_many_long_reads_need_no_second_sample():
    retained, piece = (A, (1000, 2200), D), ((1100, 1200), C, (3000, 3900))
    sample = [(Isoform("1", "+", exons), depth) for exons, depth in ((retained, 30), (piece, 30), ((A, B, D), 4))]
    assert [isoform.exons for isoform in merge_assemblies([sample], KNOWN, long_reads=True)] == [retained]


@pytest.mark.parametrize(
    ("introns", "reads", "exons"),
    [
        ([(400, 2000)], 20, [(A, C, D)]),
        ([(400, 2000)], 4, []),
        ([(1200, 1500), (1600, 2000)], 20, [(A, B, (1500, 1600), C, D)]),
        ([(1250, 2000)], 20, [(A, (1000, 1250), C, D)]),
        ([(1200, 2030)], 20, [(A, B, (2030, 2200), D)]),
        ([(1200, 1500)], 20, []),
    ],
)
def test_novel_junctions_are_spliced_into_an_isoform(introns, reads, exons):
    table = pd.DataFrame([(400, 1000), *introns], columns=["start", "end"])
    table = table.assign(gene_id="g", chrom="1", feature_id=table.index.astype("str"), novel=table.index > 0)
    counts = Counts.grouped(table, ["a", "b"], np.array([[100] * 2] + [[reads] * 2] * len(introns)), "junction")
    assert [isoform.exons for isoform in complete_junctions(counts, KNOWN)] == exons


def write_study(folder, read_length):
    """Unsorted, stranded reads of two isoforms, on a contig that the files spell with `chr`. One is annotated."""
    whole = annotation_of({"1": [[A, B, C, D], [A, C, D]]})
    whole = replace(whole, transcripts=whole.transcripts.assign(gene_name="GENE"))
    whole.select(np.array([True, False])).save(folder / "genes")
    for name in "ab":
        (folder / f"{name}.sam").write_text(
            _sam(whole, [read_length], False).replace("\t0\t1\t", "\t0\tchr1\t").replace("SN:", "SN:chr")
        )
    (folder / "samples.tsv").write_text("sample\tcondition\tpath\na\tA\ta.sam\nb\tB\tb.sam\n")
    return Inputs(samples=folder / "samples.tsv", annotation=folder / "genes", assemble=True, strand="forward")


@needs_stringtie
@pytest.mark.parametrize("read_length", [75, 800])
def test_stringtie_finds_the_missing_isoform(tmp_path, read_length):
    result = run(write_study(tmp_path, read_length), runtime=Runtime(1))
    assert any("1 from StringTie" in note.text for note in result.record.imported.notes)
    assert result.features[["gene_id", "gene_name", "novel"]].to_numpy().tolist() == [
        ["1", "GENE", False],
        ["1", "GENE", True],
    ]
    result.write(tmp_path / "out")
    written = read_annotation(tmp_path / "out/assembled.gtf")
    assert isoforms_of(written)[1].introns == ((400, 2000), (2200, 3000))
    assert written.transcripts["transcript_biotype"].tolist() == ["", "novel"]


@needs_stringtie
def test_no_annotation_is_needed(tmp_path):
    dataset = read_study(write_study(tmp_path, 75).model_copy(update={"annotation": None}), Runtime(1))
    assert (dataset.report.genes, dataset.report.novel_isoforms) == (1, 2)


@needs_stringtie
def test_the_server_offers_the_gtf(tmp_path):
    (study := tmp_path / "study").mkdir()
    write_gtf(Annotation.load(write_study(study, 75).annotation), study / "genes.gtf")
    shutil.rmtree(study / "genes")
    with in_process(tmp_path / "data") as api:
        files, options = api.upload_folder(study), {"assemble": True, "strand": "forward"}
        dataset = api.make("/datasets", {"files": files, "options": options})
        assert api.get(f"/datasets/{dataset}/assembled.gtf").text.count("\ttranscript\t") == 2


def test_without_stringtie_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="package 'stringtie'"):
        read_study(write_study(tmp_path, 75))


@needs_stringtie
def test_the_unannotated_exon_of_fbxo31_is_in_an_isoform(shared):
    folder = shared / "bam/fbxo31"
    dataset = read_study(Inputs(samples=folder / "samples.tsv", annotation=folder / "FBXO31.gtf", assemble=True))
    (gene,) = {own.gene_id for own in isoforms_of(dataset.annotation) if (87392016, 87392103) in own.exons}
    assert gene in set(read_annotation(folder / "FBXO31.gtf").transcripts["gene_id"])
