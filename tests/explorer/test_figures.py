"""What the figures promise beyond being valid, which test_pages.py checks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.figures.gene_axis import GenomicAxis
from app.figures.gene_model import gene_figure
from app.figures.gene_usage import detail_figure, features_figure, readable_features
from app.figures.parts import short_labels, thinned
from app.figures.sashimi import coverage_profile, shown_junctions
from app.figures.theme import PALETTE
from dtu_engine.results.gene import load_gene
from dtu_engine.results.rows import Thresholds
from dtu_engine.views.sashimi import Sashimi


@pytest.fixture
def gene(stored):
    return load_gene(stored("exons"), "Sym4", Thresholds(effect=0.1))


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(1, 3000)), min_size=1, max_size=20))
def test_shortening_introns_keeps_order_and_the_length_of_exons(spans):
    exons = np.array([(start, start + length) for start, length in spans])
    short, true = (GenomicAxis.over(map(tuple, exons), shorten) for shorten in (True, False))
    np.testing.assert_allclose(np.diff(short(exons)), np.diff(exons))
    assert (np.diff(short.drawn) > 0).all() and short.length <= 1.5 * np.diff(exons).sum() + 1e-6
    np.testing.assert_allclose(true(exons), exons - exons.min())


def test_thinning_keeps_outliers_and_the_best_points():
    rng = np.random.default_rng(0)
    x, y, rank = rng.normal(size=(3, 200_000))
    x[77], y[99] = 30, np.nan
    shown = thinned(x, y, rank)
    assert len(shown) < 9000 and 77 in shown and 99 not in shown
    assert set(np.argsort(rank)[:500]) - {99} <= set(shown)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["control", "a<b", "control"], ["control", "a&lt;b", "control"]),
        (["KD_1_polyA_R1_sorted", "WT_1_polyA_R1_sorted"], ["KD_1_polyA…", "WT_1_polyA…"]),
        (["2024-03-11_s1_R1_sorted", "2024-03-11_s10_R1_sorted"], ["…11_s1…", "…11_s10…"]),
        (["KD", "KD and then a rescue"], ["KD", "KD an…rescue"]),
        (["aaaaaaaXaaaaaaa", "aaaaaaaYaaaaaaa"], ["aaaaaaaXaaaaaaa", "aaaaaaaYaaaaaaa"]),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, labels):
    assert short_labels(names, 12) == labels


def test_sashimi_shows_the_depth_and_drops_only_rare_rival_junctions(gene):
    introns = np.array([(50_300, 52_000), (50_300, 55_000), (50_290, 52_000)])
    edges, depth = np.array([50_000, 50_300, 56_900]), np.array([[80.0, 0], [20, 0]])
    reads, novel = np.array([[70.0, 0, 1], [5, 15, 1]]), np.array([False, False, True])
    sashimi = Sashimi("chr1", gene.design.groups, edges, depth, introns, reads, novel)
    assert shown_junctions(sashimi).tolist() == [0, 1]
    drawn, profile = coverage_profile(sashimi, 0, GenomicAxis.over([(50_000, 50_300), (56_000, 56_900)], True))
    np.testing.assert_allclose(profile, np.where(drawn[:-1] < 300, 80, 0), atol=1e-6)
    figure = go.Figure(gene_figure(gene, sashimi).to_dict())
    assert {"70", "5", "15", "E002"} <= {note.text for note in figure.layout.annotations}


def test_a_changed_bin_has_the_colour_of_the_group_that_uses_it_more(gene):
    (bins,) = [trace for trace in gene_figure(gene).data if trace.yaxis == "y3"]
    assert [colour == PALETTE[0] for colour in bins.marker.color] == [False, True, False, False, False]


def test_points_are_the_samples_usage_and_donors_are_joined(stored):
    gene = load_gene(stored("isoforms"), "Sym4", Thresholds())
    donors, _means, control, treated = detail_figure(gene, 1).data[:4]
    np.testing.assert_allclose([*control.y, *treated.y], gene.usage[1], rtol=1e-6)
    np.testing.assert_allclose(np.reshape(donors.y, (4, 3))[:, :2], gene.usage[1].reshape(2, 4).T, rtol=1e-6)
    assert (np.array(treated.error_y.array) > 0).all()


def test_a_gene_of_a_thousand_bins_keeps_its_hits_in_view(gene):
    rows = np.append(np.zeros(999, int), 1)
    features = gene.features.take(rows).reset_index(drop=True).assign(feature_id=pd.Series(range(1000), dtype="str"))
    large = replace(gene, features=features, values=gene.values[rows], totals=gene.totals[rows], feature_hits=rows == 1)
    assert len(readable_features(large)) == 40 and 999 in readable_features(large)
    figure = go.Figure(features_figure(large, list(range(1000))).to_dict())
    assert "<b>999</b>" in figure.layout.xaxis.ticktext and len(figure.layout.xaxis.ticktext) <= 46
