"""Degraded and unspliced RNA, from the simulator's reads to the pages."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from app.report.build import stored
from app.server import create_app
from dtu_engine import Inputs, Settings, analyse, run
from dtu_engine.annotation.write import write_gtf
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.counting.alignments import read_alignments
from dtu_engine.dataset import Dataset
from dtu_engine.inputs import ReadOptions
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate
from tests.backend.servers import in_process
from tests.explorer.studies import components, draw, install

STUDY = {"output": "bam", "genes": 400, "depth": 250_000, "background": 0, "strand": "reverse", "compression": 0}


def study(folder, **faults):
    """A dataset, and the genes that really change."""
    simulation = simulate(Scenario(**STUDY | {"dtu_genes": 25, "min_count": 150} | faults))
    alignments = read_alignments(simulation.write_reads(folder), simulation.annotation, ReadOptions(), SERIAL)
    truth = set(simulation.truth["gene_id"][simulation.truth["status"] == 1])
    return Dataset(simulation.samples, None, alignments, simulation.annotation), truth


def called(result, column="q_value"):
    return set(result.genes["gene_id"][result.genes[column] <= 0.05])


def group_means(result, measure):
    return np.reshape([getattr(sample, measure) for sample in result.record.quality.samples], (2, 3)).mean(axis=1)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return study(tmp_path_factory.mktemp("sound"))[0]


@pytest.fixture(scope="module")
def degraded_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("degraded")


@pytest.fixture(scope="module")
def degraded(degraded_folder):
    return study(degraded_folder, decay=0.1, extra_decay=0.4)


@pytest.fixture(scope="module")
def unspliced(tmp_path_factory):
    return study(tmp_path_factory.mktemp("unspliced"), unspliced=0.05, extra_unspliced=0.35)


@pytest.mark.parametrize("bins", ["transcript", "dexseq-noaggreg", "junction"])
def test_a_degraded_group_makes_false_calls_only_without_the_correction(degraded, sound, bins):
    dataset, truth = degraded
    result = analyse(dataset, Settings(bins=bins))
    before, after = called(result, "uncorrected_q_value"), called(result)
    assert len(after - truth) <= 4 < len(before - truth)
    assert len(after & truth) >= len(called(analyse(sound, Settings(bins=bins))) & truth) - 3
    assert set(result.genes["gene_id"][result.genes["needs_correction"]]) == after - before


def test_decay_is_measured_and_reported_even_when_it_is_not_corrected(degraded):
    result, plain = (analyse(degraded[0], Settings(correction=choice)) for choice in (True, False))
    np.testing.assert_allclose(group_means(plain, "decay"), [0.1, 0.5], rtol=0.25)
    assert called(plain) == called(result, "uncorrected_q_value")
    assert any(note.level == "warning" and "were not corrected" in note.text for note in plain.record.notes)


def test_unspliced_rna_is_measured_and_taken_out(unspliced, sound):
    dataset, truth = unspliced
    result = analyse(dataset)
    np.testing.assert_allclose(group_means(result, "unspliced"), [0.05, 0.4], rtol=0.25)
    assert result.record.quality.corrected == ["unspliced RNA"]
    assert len(called(result) - truth) <= 4
    assert len(called(result) & truth) >= len(called(analyse(sound)) & truth) - 3


def test_long_reads_that_are_more_truncated_in_one_group_are_weighted_alike(tmp_path):
    dataset, truth = study(tmp_path, long_reads=True, decay=0.2, extra_decay=0.5, depth=100_000, min_count=60)
    result = analyse(dataset, Settings(bins="dexseq-noaggreg"))
    assert result.record.quality.corrected == ["truncated reads"]
    assert len(called(result) - truth) <= 4 < len(called(result, "uncorrected_q_value") - truth)
    assert len(called(result) & truth) >= 10


def test_sound_rna_is_left_alone(sound):
    result, plain = (analyse(sound, Settings(correction=choice)) for choice in (True, False))
    assert not result.record.quality.corrected and not result.record.quality.differences
    np.testing.assert_array_equal(result.counts.values, plain.counts.values)


def test_decay_is_found_in_counts_that_ignored_it(degraded):
    dataset, truth = degraded
    counts = analyse(dataset, Settings(correction=False)).counts
    result = analyse(replace(dataset, counts=counts, alignments=None))
    assert np.diff(group_means(result, "decay")) == pytest.approx(0.4, abs=0.15)
    assert len(called(result) - truth) < len(called(result, "uncorrected_q_value") - truth) / 2
    np.testing.assert_allclose(result.counts.gene_totals, counts.gene_totals)


def test_a_copied_sample_is_merged_with_its_quality(degraded):
    dataset = degraded[0]
    counts, names = analyse(dataset, Settings(correction=False)).counts, list(dataset.samples.index)
    doubled = counts.added_up({name: [name] for name in names} | {"again": names[-1:]})
    sheet = dataset.samples.loc[[*names, names[-1]]].set_axis(pd.Index(doubled.samples, name="sample"))
    result = analyse(Dataset(sheet, doubled, None, dataset.annotation), Settings(related_samples="merge"))
    assert [sample.sample for sample in result.record.quality.samples] == names
    assert result.genes["uncorrected_q_value"].notna().any()


def test_the_page_the_api_and_the_report_show_the_quality(degraded, tmp_path):
    result = analyse(degraded[0])
    with in_process(tmp_path / "data", create=create_app) as api:
        address = f"/analyses/{install(api.context, result)}"
        assert api.ok("GET", f"{address}/quality") == result.record.quality.model_dump()
        page = draw(api.http, f"{address}/quality").json()["response"]["page"]
        figures = [part["props"]["figure"] for part in components(page) if part["type"] == "Graph"]
        assert len(figures) == 4 and "Calls that the correction removed" in json.dumps(page)
        for figure in figures:
            go.Figure(figure)  # Raises on any property that plotly does not know.
            assert "control_1" in api.http.get(figure["layout"]["meta"]["source"], headers=api.headers).text
    with stored(result) as kept:
        kept.write_report(tmp_path / "report.html", Inputs())
    assert "<h2>RNA quality</h2>" in (tmp_path / "report.html").read_text()


def test_counts_are_corrected_by_the_alignments_beside_them_but_not_twice(degraded, degraded_folder):
    dataset, truth = degraded
    write_gtf(dataset.annotation, degraded_folder / "genes.gtf")
    dataset.samples.to_csv(degraded_folder / "samples.csv")

    def from_folder(correction):
        counts = analyse(dataset, Settings(correction=correction)).counts
        reads, lengths = counts.layers["reads"], counts.layers["length"]
        for at, sample in enumerate(counts.samples):
            table = {"Name": counts.features["feature_id"], "Length": 1000, "EffectiveLength": lengths[:, at]}
            table |= {"TPM": counts.values[:, at] / counts.values[:, at].sum() * 1e6, "NumReads": reads[:, at]}
            (degraded_folder / sample).mkdir(exist_ok=True)
            pd.DataFrame(table).to_csv(degraded_folder / sample / "quant.sf", sep="\t", index=False)
        return run(Inputs(folder=degraded_folder))

    result = from_folder(correction=False)
    assert (result.record.imported.format, result.record.quality.source) == ("salmon", "alignments")
    assert len(called(result) - truth) <= 4 < len(called(result, "uncorrected_q_value") - truth)
    assert not from_folder(correction=True).record.quality.corrected
