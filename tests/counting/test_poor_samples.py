"""Single samples with poor RNA: simulating them, and naming them."""

import numpy as np
import pytest

from dtu_engine.analysis.library_quality import poor_samples
from dtu_engine.quality_report import LibraryQuality, SampleQuality
from dtu_engine.simulation.faults import draw_damage
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        ([0.0, 0.02, 0.01], [0.01, 0.5, 0.0], ["s4"]),
        ([0.0, 0.02], [0.5, 0.01], ["s2"]),
        ([0.0, 0.02, 0.01], [0.5, 0.55, 0.45], []),  # The group is degraded, which has its own warning.
        ([0.0, 0.02], [0.5, 0.55], []),
        ([0.1, 0.4, 0.7, 0.2], [0.3, 0.6, 0.1, 0.8], []),  # All are uneven.
        ([0.0, 0.0, 0.0], [0.0, 0.1, 0.0], []),
        ([None] * 3, [None] * 3, []),
    ],
)
def test_a_sample_is_named_only_if_it_stands_out_from_its_group(first, second, named):
    samples = [SampleQuality(sample=f"s{at}", decay=decay) for at, decay in enumerate(first + second)]
    groups = np.repeat([0, 1], [len(first), len(second)])
    assert poor_samples(LibraryQuality(source="alignments", samples=samples), groups).get("decay", []) == named


def test_the_lanes_of_a_library_share_its_decay():
    study = simulate(Scenario(output="bam", genes=20, lanes=2, decay=0.1, degraded_samples=1, dtu_genes=0))
    damage = draw_damage(study.scenario, study.annotation, study.samples, np.random.default_rng(0))
    first, second = np.reshape([each.decay for each in damage], (6, 2)).T
    assert (first == second).all() and (first > 0.6).tolist() == [False] * 5 + [True]
