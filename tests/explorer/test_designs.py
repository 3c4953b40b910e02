"""Results of designs that have donors, curves, crossed columns or no groups are drawn and exported whole."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from app.figures.gene_usage import features_figure
from backend.services.results import open_analysis
from dtu_engine import Settings, analyse
from dtu_engine.results.gene import load_gene
from dtu_engine.results.rows import Thresholds
from dtu_engine.views.sentences import describe_change
from tests.explorer.studies import install, isoforms
from tests.explorer.test_pages import page_of, problems

DESIGNS = {
    "slope": {"design": "~ age"},
    "course": {"design": "~ (1|patient) + drug * spline(hour)", "contrast": ["drug:hour"]},
    "crossed": {"design": "~ drug * genotype", "contrast": ["drug:genotype"]},
    "at one level": {"design": "~ (1|patient) + drug * genotype", "contrast": ["yes vs no at ko"]},
}


@cache
def result_of(name):
    """No column is called `condition`. The first genes switch only where the knock-out meets the drug."""
    dataset = isoforms(replicates=6)
    order = [0, 1, 2, 3, 4, 5] * 2 + [0, 1, 2, 3, 4, 5] + [6, 7, 8, 9, 10, 11]
    rng, means = np.random.default_rng(0), dataset.counts.values[:, order]
    values = rng.poisson(means * rng.gamma(50, 0.02, means.shape))
    sheet = dataset.samples.iloc[order][["age"]].set_axis([f"s{at}" for at in range(24)])
    sheet = sheet.assign(genotype=np.repeat(["wt", "ko"], 12), drug=np.repeat(["no", "yes"] * 2, 6))
    sheet = sheet.assign(patient=np.repeat(list("abcdefgh"), 3), hour=["0", "6", "24"] * 8)
    counts = replace(dataset.counts, samples=tuple(sheet.index), values=1.0 * values, layers={})
    return analyse(replace(dataset, samples=sheet, counts=counts), Settings(**DESIGNS[name], related_samples="keep"))


@pytest.mark.parametrize("design", DESIGNS)
def test_every_tab_and_export(explorer, design):
    made = install(explorer.context, result_of(design))
    tabs = ("", "results", "plots", "genes/G0.7", "heat-map", "samples", "diagnostics", "reliability", "export")
    for tab in tabs:
        assert not problems(page_of(explorer, f"/analyses/{made}/{tab}")), tab
    assert result_of(design).design.contrasts[0].name in explorer.get(f"/analyses/{made}/report.html").text


def test_an_interaction_is_drawn_and_told_by_both_columns(explorer):
    gene = load_gene(
        open_analysis(explorer.context, install(explorer.context, result_of("crossed"))), "G0.7", Thresholds()
    )
    drawn = [trace.name for trace in features_figure(gene, [0, 1]).data if trace.name]
    assert drawn == ["no, wt", "no, ko", "yes, wt", "yes, ko"]
    assert "depends on both drug and genotype" in describe_change(gene, 0.05)
