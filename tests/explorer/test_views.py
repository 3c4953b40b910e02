"""The science behind the plots, against independent calculations and planted truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from dtu_engine.counts import Counts
from dtu_engine.design.formula import build_design
from dtu_engine.results.gene import load_gene
from dtu_engine.results.rows import Thresholds
from dtu_engine.settings import Settings
from dtu_engine.views import outcomes, samples
from dtu_engine.views.methods_text import describe_methods
from dtu_engine.views.sentences import describe_change, describe_switch
from dtu_engine.views.variance import variance_components
from tests.explorer.studies import GENES, result_of


def design_of(replicates=5, formula="~ condition"):
    sheet = pd.DataFrame(
        {"condition": np.repeat(["a", "b"], replicates), "donor": [f"d{n}" for n in range(replicates)] * 2}
    )
    return build_design(sheet.set_axis([f"s{n}" for n in sheet.index]), Settings(design=formula))


def test_components_and_distances_equal_their_definitions():
    values = np.random.default_rng(0).normal(size=(300, 7)) * np.arange(1, 8)
    centred = values - values.mean(axis=1, keepdims=True)
    variances, vectors = (part[..., ::-1] for part in np.linalg.eigh(centred.T @ centred))
    found = samples.principal_components(values)
    np.testing.assert_allclose(found.explained, variances[:6] / variances.sum())
    np.testing.assert_allclose(np.abs(found.scores), np.abs(vectors[:, :6]) * np.sqrt(variances[:6]), atol=1e-8)
    np.testing.assert_allclose(found.loadings @ found.scores.T, centred[found.rows], atol=1e-8)
    np.testing.assert_allclose(samples.sample_distances(values), squareform(pdist(values.T)) / np.sqrt(300), atol=1e-6)


def test_clustering_puts_like_with_like_and_densities_have_unit_area():
    rng, labels = np.random.default_rng(1), np.tile([0, 1, 2], 5)
    order = samples.cluster_order(labels[:, None] * 10 + rng.normal(size=(15, 4)))
    assert np.count_nonzero(np.diff(labels[order])) == 2
    grid, density = samples.densities(rng.beta(0.3, 2, (1000, 3)), 0, 1)
    np.testing.assert_allclose(density.sum(axis=0) * (grid[1] - grid[0]), 1)


def test_variance_splits_into_the_parts_that_were_planted():
    rng, design = np.random.default_rng(3), design_of(20)
    first = rng.binomial(200, 0.3 + 0.2 * design.group_index + rng.normal(0, 0.04, (400, 40)))
    features = pd.DataFrame({"feature_id": np.arange(800).astype(str), "gene_id": np.repeat(np.arange(400), 2)})
    counts = Counts.grouped(features, design.samples.index, np.stack([first, 200 - first], 1).reshape(800, 40))
    found = variance_components(counts, design, np.ones(40), of_usage=True).mean()
    assert found["technical"] == pytest.approx(0.23 / 200, rel=0.06)
    assert found["observed"] - found["technical"] == pytest.approx(0.04**2, rel=0.08)
    uncertain = replace(counts, layers={"variance": counts.values + 400})
    assert variance_components(uncertain, design, np.ones(40), True).mean()["technical"] == pytest.approx(
        found["technical"] + 0.01, rel=1e-3
    )


def test_uniform_p_values_stay_in_the_band():
    points = outcomes.qq_points(np.append(np.linspace(0, 1, 50_001)[1:], np.nan))
    assert len(points) <= 1500 and points["rank"].tolist()[:3] == [1, 2, 3]
    assert points["observed"].between(points["low"] - 1e-6, points["high"])[:-1].all()


def sentence(stored, study, gene, **thresholds):
    return describe_change(load_gene(stored(study), gene, Thresholds(**thresholds)), 0.05)


@pytest.mark.parametrize(
    ("study", "gene", "words"),
    [
        ("isoforms", "Sym0", ["switches its main isoform from control to treated", "Sym0-202 rises", "Sym0-201 falls"]),
        ("isoforms", "Sym0", ["its total expression rises"]),
        ("isoforms", "Sym5", ["its total expression does not clearly change"]),
        ("isoforms", "Sym40", ["no significant change in isoform usage"]),
        ("isoforms", f"Sym{GENES - 1}", ["was not tested (no reads)"]),
        ("exons", "Sym4", ["changes its exon usage", "exon bin E002 (chr1:52,001–52,090) falls"]),
        ("events", "Sym4", ["changes its splicing", "falls", "inclusion"]),
        ("no replicates", "Sym4", ["was not tested (no replicates); as measured, Sym4-202 rises"]),
        ("three groups", "Sym4", ["between the groups", "ranges from"]),
        ("expression", "Sym0", ["The expression of Sym0 rises", "-fold from control to treated"]),
    ],
)
def test_one_sentence_says_what_changed(stored, study, gene, words):
    text = sentence(stored, study, gene)
    assert all(part in text for part in words), text
    assert "nan" not in text.split()


def test_a_change_under_the_threshold_is_not_called_absent(stored):
    assert "but by less than the threshold" in sentence(stored, "isoforms", "Sym4", effect=0.9)


def test_a_switch_is_explained_by_structure_coding_length_and_decay(stored):
    gene = load_gene(stored("isoforms"), "Sym4", Thresholds())
    assert describe_switch(gene) == (
        "Compared with Sym4-201, Sym4-202 skips an exon of 90 nt. Its coding region is 500 nt instead of 590 nt."
    )
    first, second, third = gene.isoforms
    early = replace(second, structure=replace(second.structure, cds=(50_100, 55_030)))
    assert "makes nonsense-mediated decay likely" in describe_switch(replace(gene, isoforms=[first, early, third]))
    assert describe_switch(load_gene(stored("isoforms"), "Sym40", Thresholds())) is None


def test_bins_know_their_isoforms(stored):
    assert load_gene(stored("exons"), "Sym4", Thresholds()).members == [[0, 1, 2], [0, 2], [0, 1, 2], [2], [0, 1, 2]]


def test_the_methods_paragraph_cites_what_ran():
    own, peer = (describe_methods(result_of(name).record) for name in ("isoforms", "bare"))
    assert "own Adaptive test" in own.paragraph and "~ donor + condition" in own.paragraph
    assert any("Soneson" in paper for paper in own.references)
    assert "reimplementation of DEXSeq [1], not the original" in peer.paragraph
    assert peer.references[0].startswith("Anders, Reyes and Huber")
    assert not any("Soneson" in paper for paper in peer.references)
    assert "No gene could be tested" in describe_methods(result_of("no replicates").record).paragraph
