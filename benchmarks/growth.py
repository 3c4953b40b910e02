"""What ten times the samples, donors, groups, features or reads costs the whole analysis of a table, by each method.

The counts are in memory, and the smaller study is large enough that fixed costs hide little. With ten times the groups
come ten times the samples and the contrasts, so that cost is taken per contrast.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from app.cli.compile import TABLE_METHODS
from benchmarks.features.inputs import SEED, SMALL, TABLE_DEPTH
from benchmarks.harness import Bench, Figure, attempt, timed
from dtu_engine import Dataset, Settings, analyse
from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate

MOST = 12


@dataclass(frozen=True)
class _Study:
    replicates: int = 15
    groups: int = 2
    paired: bool = False
    genes: int = 5 * SMALL.genes
    depth: int = TABLE_DEPTH

    @cached_property
    def dataset(self) -> Dataset:
        """Two simulated conditions, each divided into half of the groups."""
        samples = self.groups * self.replicates
        sizes = {"genes": self.genes, "depth": self.genes * self.depth, "replicates": samples // 2}
        dataset = simulate(Scenario(**sizes, donors=self.paired, depth_spread=0.3, seed=SEED)).count_dataset()
        groups = [f"group{at:02}" for at in np.arange(samples) // self.replicates]
        return replace(dataset, samples=dataset.samples.assign(condition=groups))

    def cpu_per_contrast(self, method: str, repeats: int) -> float:
        settings = Settings(
            method=method,
            design="~ donor + condition" if self.paired else "~ condition",
            contrast=[f"group{at:02} vs group00" for at in range(1, self.groups)],
        )
        return timed(partial(analyse, self.dataset, settings, SERIAL), repeats).cpu / (self.groups - 1)


def measure(bench: Bench) -> Iterator[Figure]:
    plain, paired, four = _Study(), _Study(paired=True), _Study(replicates=4, groups=4)
    axes = {
        "samples": (plain, replace(plain, replicates=10 * plain.replicates)),
        "donors": (paired, replace(paired, replicates=10 * paired.replicates)),
        "groups": (four, replace(four, groups=10 * four.groups)),
        "features": (plain, replace(plain, genes=10 * plain.genes)),
        "reads": (plain, replace(plain, depth=10 * plain.depth)),
    }
    for name in filter(bench.wants, TABLE_METHODS):
        own = {axis: pair for axis, pair in axes.items() if axis != "donors" or METHODS[name].designs != "groups"}
        yield from attempt(f"Ten times the size: {name}", _growth(name, own))


def _growth(method: str, axes: dict[str, tuple[_Study, _Study]]) -> Iterator[Figure]:
    ratios, parts = [], []
    for axis, (small, large) in axes.items():
        before = small.cpu_per_contrast(method, repeats=2)
        ratios.append(large.cpu_per_contrast(method, repeats=1) / before)
        parts.append(f"{ratios[-1]:.1f} for {axis}, from {before:.2f} s")
    yield Figure(f"Ten times the size: {method}", max(ratios), "times the CPU", f"at most {MOST}", "; ".join(parts))
