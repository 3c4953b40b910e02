import numpy as np
import pytest

from dtu_engine import Runtime, Settings, analyse
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate


def test_each_share_fills_its_own_part():
    seen = []
    for share in Runtime(1, lambda done, _: seen.append(done)).shares(2):
        assert list(share.each("ab")) == ["a", "b"]
    assert seen == [0, 0, 0.25, 0.5, 0.5, 0.75]


@pytest.mark.parametrize("method", ["adaptive", "dexseq", "edger-ql", "rmats", "jsd"])
def test_progress_moves_through_many_contrasts_and_never_back(method):
    dataset, seen = simulate(Scenario(genes=80, groups=10, depth=100_000)).count_dataset(), []
    analyse(dataset, Settings(method=method), Runtime(1, lambda done, _: seen.append(done)))
    assert np.diff(seen).min() > -1e-9 and seen[-1] == 1
    assert len({int(100 * done) for done in seen}) >= 2 * len(dataset.samples["condition"].unique())
