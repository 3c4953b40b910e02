"""Reads with several places, and the ends of long reads."""

import shutil
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

from dtu_engine.compute.runtime import SERIAL
from dtu_engine.counting.alignments import Alignments, read_alignments
from dtu_engine.counting.quality import MULTIMAPPED
from dtu_engine.inputs import ReadOptions
from dtu_engine.io.storage import load_parts, save_parts
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate
from tests.counting.worlds import Isoform, annotation_of, count, load, over, sequenced, write_bam

COPY = 20_000


def reads_of(isoforms, reads, tmp_path):
    annotation = annotation_of(isoforms)
    return count("transcript", load(annotation, write_bam(tmp_path / "a.bam", reads)), annotation)


@pytest.mark.parametrize("tags", ["NH:i:2", ""])
def test_a_repeated_exon_keeps_its_share(tmp_path, tags):
    rng = np.random.default_rng(0)
    plain = Isoform("plain", "g", "1", "+", ((100, 500), (1000, 2500)))
    repeated = Isoform("repeated", "g", "1", "+", ((100, 500), (5000, 6500)))
    reads, pairs = sequenced(plain, 1000, rng), sequenced(repeated, 1000, rng)
    for number, pair in enumerate(zip(pairs[::2], pairs[1::2], strict=True)):
        if pair[0].start < 5000:
            reads += pair
            continue
        for shift, secondary in ((0, number % 2), (COPY, 1 - number % 2)):
            for read in pair:
                place = {"start": read.start + shift, "mate_start": read.mate_start + shift}
                reads.append(replace(read, **place, flag=read.flag | 256 * secondary, mapq=0, tags=tags))
    np.testing.assert_allclose(reads_of([plain, repeated], reads, tmp_path).usage()[:, 0], 0.5, atol=0.03)


def test_long_reads_tell_poly_a_sites_apart(tmp_path):
    short = Isoform("short", "g", "1", "+", ((100, 600), (1000, 1600)))
    long = Isoform("long", "g", "1", "+", ((100, 600), (1000, 2600)))
    reads = [over(f"r{i}", one.bases[i : len(one.bases) - i % 9]) for i, one in enumerate([short] * 160 + [long] * 40)]
    counts = reads_of([short, long], reads, tmp_path)
    assert dict(zip(counts.features["feature_id"], counts.values[:, 0].round(), strict=True)) == {
        "short": 160,
        "long": 40,
    }


def test_a_truncated_read_does_not_go_to_a_fragment_that_it_overruns(tmp_path):
    whole = Isoform("whole", "g", "1", "+", ((100, 600), (1000, 1600), (2000, 3000)))
    fragment = Isoform("fragment", "g", "1", "+", ((1400, 1600), (2000, 2300)))
    reads = [over(f"r{i}", whole.bases[5 * i :]) for i in range(200)]
    counts = reads_of([whole, fragment], reads, tmp_path)
    assert counts.values[counts.features["feature_id"] == "whole", 0] == pytest.approx(200, abs=0.5)


@pytest.mark.parametrize("faults", [{"repeats": 1}, {"long_reads": True, "decay": 0.5}], ids=["repeats", "long"])
def test_simulated_reads_give_their_true_counts_and_older_tables_say_what_they_lack(tmp_path, faults):
    small = {"output": "bam", "organism": "fly", "genes": 60, "depth": 30_000, "dtu_genes": 0, "background": 0}
    simulation = simulate(Scenario(**small, **faults))
    files = simulation.write_reads(tmp_path, only=["control_1"])
    alignments = read_alignments(files, simulation.annotation, ReadOptions(), SERIAL)
    assert alignments.long_reads or alignments.reports[0].reads[MULTIMAPPED] > 600
    found, true = count("transcript", alignments, simulation.annotation).layers["reads"], simulation.counts.values
    assert np.abs(found[:, 0] - true[:, 0]).sum() < 0.08 * true[:, 0].sum()

    alignments.save(tmp_path / "stored")
    assert not Alignments.load(tmp_path / "stored").reread_notes()
    folder = next((tmp_path / "stored").rglob("ties.npy")).parent
    first_release = {name: part for name, part in load_parts(folder).items() if not name.startswith(("tie", "ends"))}
    first_release = deepcopy(first_release)
    shutil.rmtree(folder)
    save_parts(folder, first_release)
    older = Alignments.load(tmp_path / "stored")
    assert "Import the files again" in older.reread_notes()[0].text
    assert count("transcript", older, simulation.annotation).values.any()
