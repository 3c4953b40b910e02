"""limma and edger on counts whose bootstraps show which transcripts are ambiguous."""

from dataclasses import replace

import numpy as np
import pytest

from dtu_engine import Settings
from dtu_engine.analysis.apply import apply_method
from dtu_engine.filters.divided import divided_counts
from tests.adaptive.studies import study
from tests.core.studies import counts_of


def test_reads_are_divided_by_their_overdispersion_whatever_their_scaling():
    reads = np.array([[10.0, 30], [40, 80], [7, 9], [0, 0]])
    overdispersion, scaling = np.array([[4], [1], [0.5], [1]]), np.array([[0.5], [3], [2], [1]])
    layers = {"reads": reads, "variance": reads * overdispersion * scaling**2}
    counts = replace(counts_of({"g": reads * scaling}), layers=layers)
    assert divided_counts(counts).values == pytest.approx(reads / np.maximum(overdispersion, 1))


@pytest.mark.parametrize("method", ["limma", "edger"])
def test_a_transcript_of_few_ambiguous_reads_is_filtered_and_tested_as_its_divided_count(method):
    drawn = study(genes=200, changed=0.2)
    factor = np.random.default_rng(0).integers(1, 20, (len(drawn.counts.values), 1))
    values = drawn.counts.values * factor
    ambiguous = replace(drawn.counts, values=values, layers={"variance": values * factor})
    settings = Settings(method=method, filter="expr", filter_threshold=10)
    (plain,), (divided,) = (apply_method(counts, drawn.design(), settings) for counts in (drawn.counts, ambiguous))
    assert np.sum(plain.gene_q_value <= 0.05) > 10
    np.testing.assert_allclose(divided.p_value, plain.p_value, rtol=1e-6)
