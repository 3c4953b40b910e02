"""The files that users bring: formats, orders, strands, contig names, damage, and what is kept of them."""

import gzip
import pickle
import struct
from dataclasses import fields, replace
from itertools import pairwise

import numpy as np
import pysam
import pytest

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting import alignments as alignments_module
from dtu_engine.counting import scan, tally
from dtu_engine.counting.alignments import Alignments, read_alignments
from dtu_engine.counting.arrays import Lists
from dtu_engine.counting.overlap import Targets, count_overlaps
from dtu_engine.counting.segments import EITHER
from dtu_engine.counting.tracks import read_tracks
from dtu_engine.errors import InputError
from dtu_engine.inputs import ReadOptions
from tests.counting.worlds import CONTIGS, Isoform, Read, annotation_of, count, load, mated, over, sequenced, write_bam

LONG = Isoform("long", "A", "1", "+", ((1000, 1600), (2000, 2100), (3000, 3700)))
SHORT = Isoform("short", "A", "1", "+", ((1000, 1600), (3000, 3700)))
OTHER = Isoform("other", "B", "2", "-", ((500, 1500),))
ANNOTATION = annotation_of([LONG, SHORT, OTHER])


@pytest.fixture(scope="module")
def reads():
    rng = np.random.default_rng(0)
    return [read for isoform in (LONG, SHORT, OTHER) for read in sequenced(isoform, 1000, rng)]


@pytest.fixture(scope="module")
def bam(reads, tmp_path_factory):
    return write_bam(tmp_path_factory.mktemp("files") / "a.bam", reads)


def assert_same_table(one, other):
    for field in fields(one):
        if field.name != "checksum":
            np.testing.assert_equal(getattr(one, field.name), getattr(other, field.name), field.name)


@pytest.mark.parametrize("order", ["position", "shuffled"])
def test_order_and_threads_change_nothing(reads, bam, tmp_path, order, monkeypatch):
    expected = load(ANNOTATION, bam).table(0)
    monkeypatch.setattr(tally, "_FRAGMENT_BUFFER", 100)
    monkeypatch.setattr("dtu_engine.counting.stream.BamStream.take_blocks.__defaults__", (1,))
    shuffled = [reads[i] for i in np.random.default_rng(1).permutation(len(reads))]
    ordered = sorted(reads, key=lambda read: (read.chrom, read.start)) if order == "position" else shuffled
    path = write_bam(tmp_path / "b.bam", ordered)
    assert_same_table(load(ANNOTATION, path, runtime=Runtime(threads=3)).table(0), expected)


def test_lanes_add_up_to_the_whole_file(reads, bam, tmp_path):
    reordered = dict(reversed(CONTIGS.items()))
    lanes = [write_bam(tmp_path / "L1.bam", reads[:4500]), write_bam(tmp_path / "L2.bam", reads[4500:], reordered)]
    alignments = read_alignments({"a": lanes}, ANNOTATION, ReadOptions(), Runtime(cache=tmp_path))
    assert_same_table(alignments.table(0), load(ANNOTATION, bam).table(0))
    assert list(alignments.checksums) == ["L1.bam", "L2.bam"]
    with pytest.raises(InputError, match="one file twice"):
        read_alignments({"a": [bam, bam]}, ANNOTATION, ReadOptions(), Runtime())


@pytest.mark.parametrize("seam", [1, 4096])
def test_records_may_straddle_any_number_of_chunks(bam, tmp_path, seam, monkeypatch):
    expected, plain = load(ANNOTATION, bam).table(0), gzip.decompress(bam.read_bytes())
    cuts = np.cumsum(np.random.default_rng(2).choice([3, 50, 9000], len(plain)))
    with pysam.BGZFile(str(tmp_path / "cut.bam"), "wb") as file:
        for start, stop in pairwise([0, *cuts[cuts < len(plain)], len(plain)]):
            file.write(plain[start:stop])
            file.flush()
    monkeypatch.setattr(tally, "_SEAM", seam)
    monkeypatch.setattr("dtu_engine.counting.stream.BamStream.take_blocks.__defaults__", (1,))
    assert_same_table(load(ANNOTATION, tmp_path / "cut.bam").table(0), expected)


def test_sam_cram_and_other_compressions_equal_bam(reads, bam, tmp_path):
    sam = write_bam(tmp_path / "a.sam", reads, mode="w")
    (tmp_path / "a.sam.gz").write_bytes(gzip.compress(sam.read_bytes()))
    # bgzip cuts blocks anywhere, so records straddle them.
    (tmp_path / "plain").write_bytes(gzip.decompress(bam.read_bytes()))
    pysam.tabix_compress(str(tmp_path / "plain"), str(tmp_path / "straddling.bam"))
    genome = tmp_path / "genome.fa"
    genome.write_text("".join(f">{name}\n{'ACGT' * (length // 4)}\n" for name, length in CONTIGS.items()))
    pysam.view("-C", "-T", str(genome), "-o", str(tmp_path / "a.cram"), str(bam), catch_stdout=False)
    genome.unlink()
    alignments = load(ANNOTATION, bam, *(tmp_path / name for name in ("a.sam", "a.sam.gz", "straddling.bam", "a.cram")))
    for sample in range(1, 5):
        assert_same_table(alignments.table(sample), alignments.table(0))
    (tmp_path / "cut.cram").write_bytes((tmp_path / "a.cram").read_bytes()[:-100])
    with pytest.raises(InputError, match=r"cut\.cram is damaged: it is truncated"):
        load(ANNOTATION, tmp_path / "cut.cram")


def test_layout_and_strand_are_found_per_sample(reads, bam, tmp_path):
    firsts = [replace(read, flag=read.flag & 16 ^ 16, template=0) for read in reads if read.flag & 64]
    single = write_bam(tmp_path / "single.bam", firsts)
    mixed = write_bam(tmp_path / "mixed.bam", [replace(read, flag=16 * (i % 2)) for i, read in enumerate(firsts)])
    alignments = load(ANNOTATION, bam, single, mixed)
    found = [(report.layout, report.strand) for report in alignments.reports]
    assert found == [("paired", "forward"), ("single", "reverse"), ("single", "none")]
    assert count("gene", alignments, ANNOTATION).values.tolist() == [[2000] * 3, [1000] * 3]
    assert any(note.level == "warning" and "Strandedness differs" in note.text for note in alignments.notes)
    assert load(ANNOTATION, bam, strand="none").reports[0].strand == "none"
    with pytest.raises(InputError, match=r"mixed\.bam was declared reverse.*50\.0%.*'none'"):
        load(ANNOTATION, mixed, strand="reverse")
    assert (
        load(ANNOTATION, mixed, strand="reverse", force_strand=True).reports[0].reads["In exons of the other strand"]
        == 1500
    )


def test_a_file_with_one_mate_removed_still_fills_the_default_bins(reads, tmp_path):
    alignments = load(ANNOTATION, write_bam(tmp_path / "a.bam", [read for read in reads if read.flag & 64]))
    assert count("dexseq-noaggreg", alignments, ANNOTATION).values[-1, 0] == 1000
    assert any("lack their mate" in note.text for note in alignments.notes)


def test_mapping_quality(tmp_path):
    good, poor = Read("a", 1100), Read("b", 3100, mapq=3)
    path = write_bam(tmp_path / "a.bam", [*mated(good, poor), *mated(poor, poor)])
    alignments = load(ANNOTATION, path, min_mapq=10)
    assert alignments.reports[0].reads["Low mapping quality"] == 1
    assert count("flat", alignments, ANNOTATION).values[:, 0].tolist() == [1, 0, 0, 0]


def test_a_cigar_too_long_for_its_field(tmp_path):
    path = write_bam(tmp_path / "a.bam", [Read("r", 1500, "100M400N1M" + "1I1M" * 40_000)])
    assert count("junction", load(ANNOTATION, path), ANNOTATION).values[:, 0].tolist() == [1, 0, 0]


def test_contig_names_are_reconciled(tmp_path):
    annotation = annotation_of([replace(LONG, chrom="chr1"), replace(OTHER, chrom="chrM")])
    path = write_bam(tmp_path / "a.bam", [Read("a", 1100), Read("b", 600, chrom="MT")], {"1": 9000, "MT": 9000})
    alignments = load(annotation, path)
    assert count("gene", alignments, annotation).values[:, 0].tolist() == [1, 1]
    assert "'1' with 'chr1'" in alignments.notes[0].text


def test_exact_contig_names_win(tmp_path):
    path = write_bam(tmp_path / "a.bam", [Read("a", 1100), Read("b", 1100, chrom="chr1")], {"chr1": 9000, "1": 9000})
    reads = load(ANNOTATION, path).reports[0].reads
    assert reads["In the exons of one gene"] == reads["On a contig without annotation"] == 1


@pytest.mark.parametrize(
    ("contigs", "records", "message"),
    [
        ({"1": 3500}, [Read("a", 1100)], "different genome builds"),
        ({"long.1": 1400, "short.2": 1300}, [], "aligned to transcripts"),
        ({"NC_000001.11": 9000}, [], "share no contig"),
        (CONTIGS, [], "holds no reads"),
        (CONTIGS, [Read("a", 1700), Read("b", 1100, flag=4)], "None of the 2 fragments.*in introns: 50%"),
    ],
)
def test_files_that_cannot_serve_are_refused(tmp_path, contigs, records, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(ANNOTATION, write_bam(tmp_path / "odd.bam", records, contigs))
    assert "odd.bam" in str(refusal.value)


def _recompressed(data, path):
    path.write_bytes(data)
    pysam.tabix_compress(str(path), str(path.with_suffix(".gz")))
    return path.with_suffix(".gz").read_bytes()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data, _: b"", "is empty"),
        (lambda data, _: b"@read1\nACGT\n+\nIIII\n", "not alignments"),
        (lambda data, _: b"gene\tcount\n", "is not BAM"),
        (lambda data, _: data[:-28], "truncated"),
        (lambda data, _: data[: len(data) // 2] + data[-28:], "is damaged"),
        (lambda data, _: data[:9000] + bytes(20) + data[9020:], "checksum"),
        (lambda data, path: _recompressed(gzip.decompress(data)[:-9], path), "ends within record 6,000"),
        (lambda data, path: _recompressed(b"BAM\1" + struct.pack("<i", -5), path), "impossible length"),
        (lambda data, _: b"@SQ\tSN:1\tLN:9000\n" + Read("a", 1100).line().encode() + b"\nb\t0\t1\n", "htslib cannot"),
    ],
)
def test_damaged_files_are_refused_by_name(bam, tmp_path, damage, message):
    path = tmp_path / "hurt.bam"
    path.write_bytes(damage(bam.read_bytes(), tmp_path / "scratch"))
    with pytest.raises(InputError, match=rf"hurt\.bam.*{message}"):
        load(ANNOTATION, path, runtime=Runtime(threads=2))


def test_saved_alignments_need_no_files(reads, tmp_path):
    paths = [write_bam(tmp_path / "a.bam", reads), write_bam(tmp_path / "b.bam", reads[::2])]
    alignments = load(ANNOTATION, *paths)
    alignments.save(tmp_path / "saved")
    for path in paths:
        path.unlink()
    Alignments.load(tmp_path / "saved").select_samples(["b.bam"]).save(tmp_path / "again")
    again = Alignments.load(tmp_path / "again")
    assert again.reports == alignments.reports[1:]
    assert_same_table(again.table(0), alignments.table(1))
    assert len(set(again.checksums.values())) == 2
    with pytest.raises(InputError, match="another annotation"):
        count("flat", again, annotation_of([replace(LONG, exons=((7, 90),))]))


def test_the_cache_spares_the_pass_until_the_file_or_options_change(reads, tmp_path, monkeypatch):
    path, runtime, passes = write_bam(tmp_path / "a.bam", reads), Runtime(1, cache=tmp_path / "cache"), []
    monkeypatch.setattr(alignments_module, "scan", lambda *given: passes.append(1) or scan.scan(*given))
    first = load(ANNOTATION, path, runtime=runtime)
    assert_same_table(load(ANNOTATION, path, runtime=runtime, strand="none").table(0), first.table(0))
    assert len(passes) == 1
    load(ANNOTATION, path, runtime=runtime, min_mapq=5)
    load(annotation_of([LONG]), path, runtime=runtime)
    assert load(ANNOTATION, write_bam(path, reads[:200]), runtime=runtime).table(0).fragments.sum() == 100
    assert len(passes) == 4


def test_large_studies_wait_on_disk_and_can_still_be_sent(bam, monkeypatch):
    expected = load(ANNOTATION, bam).table(0)
    monkeypatch.setattr(alignments_module, "_MOST_BYTES_IN_MEMORY", 0)
    alignments = load(ANNOTATION, bam)
    folder, sent = alignments.tables[0], pickle.dumps(alignments)
    assert folder.is_dir()
    del alignments
    assert not folder.exists()
    assert_same_table(pickle.loads(sent).table(0), expected)


def test_fragments_across_a_boundary_can_be_counted(tmp_path):
    cigars = {1590: "20M", 1599: "2M", 1580: "20M", 1600: "20M", 1591: "9M400N20M"}
    alignments = load(ANNOTATION, write_bam(tmp_path / "a.bam", [Read(str(at), at, c) for at, c in cigars.items()]))
    intron = alignments.segments.locate(np.array([1600]))
    targets = Targets(np.array([EITHER]), Lists.of_labels(intron, len(alignments.segments)), across=True)
    assert count_overlaps(alignments.table(0), "none", targets).bins.tolist() == [2]


def test_thinning(bam):
    alignments = load(ANNOTATION, bam)
    thinned = alignments.thin(0.5, np.random.default_rng(0))
    for kind in ("dexseq", "junction"):
        whole, half = (count(kind, one, ANNOTATION).values for one in (alignments, thinned))
        assert np.all(np.abs(half - whole / 2) < 2 * np.sqrt(whole))


def test_tracks_follow_the_true_depth_and_show_a_novel_exon(reads, tmp_path):
    novel = replace(LONG, name="novel", exons=((1000, 1600), (2500, 2590), (3000, 3700)))
    records = [*reads, *sequenced(novel, 1000, np.random.default_rng(2)), over("far", range(40_000, 40_050))]
    path = write_bam(tmp_path / "a.bam", records)
    load(ANNOTATION, path).save(tmp_path / "saved")
    tracks = read_tracks(tmp_path / "saved", "1", 900, 3900)
    depth = np.zeros(50_000)
    for record in pysam.AlignmentFile(path):
        depth[record.get_reference_positions()] += record.reference_name == "1"
    drawn = np.repeat(tracks.coverage[0], np.diff(tracks.edges))
    assert np.corrcoef(drawn, depth[900:3900])[0, 1] > 0.99
    assert drawn[2500 - 900 : 2590 - 900].mean() == pytest.approx(depth[2500:2590].mean(), rel=0.15)
    assert tracks.junctions.query("novel")[["start", "end"]].to_numpy().tolist() == [[1600, 2500], [2590, 3000]]
    counted = count("junction", load(ANNOTATION, path), ANNOTATION)
    assert tracks.junction_counts[:, 0].tolist() == counted.values[:, 0].tolist()
    assert not read_tracks(tmp_path / "saved", "nowhere", 0, 100).coverage.any()
