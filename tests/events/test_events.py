from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from app.cli import dtu
from dtu_engine import Dataset, InputError, Inputs, Runtime, Settings, analyse, read_study, run
from dtu_engine.annotation.read import read_annotation
from dtu_engine.catalog.bins import BINS
from dtu_engine.events.catalogue import find_events
from dtu_engine.events.groups import by_coding_sequence, by_start_site
from dtu_engine.events.quantify import from_counts
from dtu_engine.views.methods_text import describe_methods
from tests.core.studies import counts_of, sheet
from tests.events.genes import FIRST, FORMS, LAST, annotation_of

REFERENCE = Path(__file__).parent / "reference"


def transcript_counts(annotation, values):
    counts = counts_of({"": np.array(values, float)})
    features = annotation.transcripts[["transcript_id", "gene_id"]].rename(columns={"transcript_id": "feature_id"})
    return type(counts).grouped(features, counts.samples, counts.values, "transcript")


def test_each_kind_of_event_has_its_name_and_region():
    features = find_events(annotation_of(FORMS)).features.set_index("gene_id")
    assert features.feature_type.tolist() == [*FORMS]
    assert features.transcripts.tolist() == [f"{kind}.0" for kind in FORMS]
    assert features.feature_id["SE"] == "SE;SE:SE:200-401:450-901:+"
    assert features.loc[["SE", "RI", "A5", "A3"], ["start", "end"]].to_numpy().tolist() == [
        [400, 450],
        [200, 900],
        [200, 260],
        [850, 900],
    ]


def test_the_minus_strand_swaps_the_ends():
    types = find_events(annotation_of(FORMS, "-")).features.feature_type
    assert types.tolist() == ["SE", "MXE", "RI", "A3", "A5", "AL", "AF"]


def test_a_large_annotation_gives_the_same_events_in_parts(monkeypatch):
    annotation = read_annotation(REFERENCE / "genes.gtf.gz")
    whole = find_events(annotation).features
    monkeypatch.setattr("dtu_engine.events.graph._EXONS_AT_ONCE", len(annotation.exon_starts) // 3)
    pd.testing.assert_frame_equal(find_events(annotation).features, whole)


def test_events_and_psi_equal_suppa():
    """The reference was made by `reference/freeze.py`."""
    annotation, expected = (
        read_annotation(REFERENCE / "genes.gtf.gz"),
        pd.read_csv(REFERENCE / "suppa.tsv.gz", sep="\t"),
    )
    tpm = pd.read_csv(REFERENCE / "tpm.tsv.gz", sep="\t", index_col=0).loc[annotation.transcripts.transcript_id]
    events = from_counts(transcript_counts(annotation, tpm), annotation)
    ours = pd.DataFrame(events.usage(), events.features.feature_id, tpm.columns)
    assert set(events.features.feature_type) == set(FORMS)
    assert set(ours.index) == set(expected.event)
    np.testing.assert_allclose(ours.loc[expected.event], expected[tpm.columns], atol=1e-6)


@pytest.mark.parametrize(
    ("novel", "expected"),
    [
        ([(200, 900)], ("SE", 400, 450)),
        ([(450, 600), (680, 900)], ("SE", 600, 680)),
        ([(180, 400)], ("A5", 180, 200)),
        ([(450, 870)], ("A3", 870, 900)),
    ],
)
def test_novel_junctions_make_events(novel, expected):
    junctions = pd.DataFrame(novel, columns=["start", "end"]).assign(locus=0)
    features = find_events(annotation_of({"g": [FORMS["SE"][0]]}), junctions).features
    assert features[["feature_type", "start", "end", "novel"]].to_numpy().tolist() == [[*expected, True]]


def _sam(annotation, read_lengths, paired):
    """Every possible read of the included forms once, and of the excluded forms three times."""
    contigs = annotation.transcripts.chrom.unique()
    lines = [f"@SQ\tSN:{contig}\tLN:5000" for contig in contigs]

    def aligned(bases):
        blocks = np.split(bases, np.flatnonzero(np.diff(bases) > 1) + 1)
        gaps = [f"{after[0] - before[-1] - 1}N" for before, after in pairwise(blocks)]
        return bases[0] + 1, "".join(f"{len(block)}M{gap}" for block, gap in zip(blocks, [*gaps, ""], strict=True))

    for row, (name, contig) in enumerate(annotation.transcripts[["transcript_id", "chrom"]].to_numpy()):
        bases = np.concatenate([np.arange(*exon) for exon in annotation.exons(row)])
        for length in read_lengths * (1 if name.endswith(".0") else 3):
            for start in range(len(bases) - length * (1 + paired) - 30 * paired + 1):
                first, label = aligned(bases[start : start + length]), f"r{len(lines)}"
                if not paired:
                    lines.append(f"{label}\t0\t{contig}\t{first[0]}\t60\t{first[1]}\t*\t0\t0\t*\t*")
                    continue
                second = aligned(bases[start + length + 30 :][:length])
                span = bases[start + 2 * length + 29] + 1 - bases[start]
                for flag, own, mate, size in ((99, first, second, span), (147, second, first, -span)):
                    lines.append(f"{label}\t{flag}\t{contig}\t{own[0]}\t60\t{own[1]}\t=\t{mate[0]}\t{size}\t*\t*")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("bins", ["event", "event-body"])
def test_psi_from_reads_is_right_at_any_mix_of_read_lengths(bins, tmp_path):
    def padded(exons):
        """Long outer exons, so that reads can lie anywhere around the event."""
        edges = np.ravel(exons) + 500
        return np.append([1, *edges[1:-1]], 2000).reshape(-1, 2).tolist()

    annotation = annotation_of({kind: [*map(padded, FORMS[kind])] for kind in ("SE", "MXE", "RI", "A5", "A3")})
    annotation.save(tmp_path / "genes")
    for name, lengths, paired in (("a", [36], False), ("b", [50, 100], False), ("c", [75], True)):
        (tmp_path / f"{name}.sam").write_text(_sam(annotation, lengths, paired))
    (tmp_path / "samples.tsv").write_text("sample\tcondition\tpath\na\tA\ta.sam\nb\tB\tb.sam\nc\tB\tc.sam\n")
    dataset = read_study(
        Inputs(samples=tmp_path / "samples.tsv", annotation=tmp_path / "genes", strand="none"), Runtime(1)
    )
    events = BINS[bins].load()(dataset.alignments, dataset.annotation, Settings(), Runtime(1))
    assert len(events.values) == 5
    np.testing.assert_allclose(events.usage(), 0.25, atol=1e-9 if bins == "event" else 0.02)


def test_the_known_exon_of_abi1(shared):
    folder = shared / "bam/encode-abi1"
    result = run(Inputs(samples=folder / "samples.tsv", annotation=folder / "annotation.gtf"), Settings(bins="event"))
    rows = result.features.query("contrast == 'any difference'").reset_index(drop=True)
    exon = rows.query("feature_type == 'SE' and start == 27044583 and end == 27044670").nlargest(1, "mean_count")
    assert exon.q_value.item() < 0.01
    psi = pd.Series(result.counts.usage()[exon.index[0]]).groupby(result.design.group_index).agg(["min", "max"])
    # A plain pysam count of the uniquely mapped fragments. The published ranges count multi-mapped reads too.
    np.testing.assert_allclose(psi.sort_values("min"), [[0.361, 0.492], [0.596, 0.735], [0.799, 0.934]], atol=0.001)


def test_counted_events_read_back_with_their_psi(shared, tmp_path):
    folder, table = shared / "bam/fbxo31", tmp_path / "events.tsv"
    words = ["count", "--annotation", folder / "FBXO31.gtf", "--bins", "event", "--out", table, *folder.glob("*.bam")]
    assert CliRunner().invoke(dtu, [*map(str, words)], catch_exceptions=False).exit_code == 0
    direct = run(Inputs(samples=folder / "samples.tsv", annotation=folder / "FBXO31.gtf"), Settings(bins="event"))
    again = run(Inputs(samples=folder / "samples.tsv", counts=table))
    assert again.counts.kind == "event"
    assert again.features.feature_type.tolist() == direct.features.feature_type.tolist()
    np.testing.assert_allclose(again.counts.usage(), direct.counts.usage(), atol=1e-3)
    (tmp_path / "events.total.tsv").unlink()
    with pytest.raises(InputError, match=r"Put events\.total\.tsv"):
        run(Inputs(samples=folder / "samples.tsv", counts=table))


def test_the_unannotated_exon_of_fbxo31(shared):
    folder = shared / "bam/fbxo31"
    result = run(Inputs(samples=folder / "samples.tsv", annotation=folder / "FBXO31.gtf"), Settings(bins="event"))
    (row,) = result.features.query("novel and feature_type == 'SE'").nsmallest(1, "delta_usage").index
    psi = pd.Series(result.counts.usage()[row], result.counts.samples)
    assert psi[["N2", "N3", "N4"]].min() > psi[["T1", "T2", "T3", "T4"]].max()


def test_imported_transcripts_give_events_only_with_an_annotation():
    annotation = annotation_of(FORMS)
    counts = transcript_counts(annotation, [[30, 32, 70, 71], [70, 68, 30, 29]] * 7)
    result = analyse(Dataset(sheet("AABB"), counts, annotation=annotation), Settings(method="rmats"))
    assert result.record.settings.bins == "event"
    assert result.features.delta_usage.tolist() == pytest.approx([0.395] * 7)
    assert "events were derived from them" in describe_methods(result.record).paragraph
    with pytest.raises(InputError, match="need gene models"):
        analyse(Dataset(sheet("AABB"), counts), Settings(bins="event"))


def test_isoforms_group_by_coding_sequence_and_by_start_site():
    forms = [[FIRST, LAST], [(150, 200), LAST], [FIRST, (400, 450), LAST], [(500, 600), LAST]]
    annotation = annotation_of({"g": forms}, cds={"g.0": (170, 950), "g.1": (170, 950), "g.2": (170, 950)})
    counts = transcript_counts(annotation, [[1], [2], [4], [8]])
    assert by_coding_sequence(counts, annotation).values.ravel().tolist() == [3, 4]
    assert by_start_site(counts, annotation).values.ravel().tolist() == [7, 8]
