"""What the older expression methods share: each sees the whole counts of two groups, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.errors import Note
from dtu_engine.methods._pairs import compared_samples
from dtu_engine.methods.expression_counts import expression_tests, relative_lengths
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among
from dtu_engine.stats.normalisation import MIN_GENES
from dtu_engine.stats.tmm import tmm_library_sizes

PRIOR_COUNT = 0.125
"""Added to both groups' means, so that the fold change from a silent group is finite."""

POSTERIOR = "The p-values of this method are posterior probabilities of no change, and its q-values a Bayesian FDR."


@dataclass(frozen=True, eq=False)
class TwoGroups:
    values: np.ndarray
    """Whole counts, rows by samples, the reference group first. Every row and every sample has reads."""
    tested: np.ndarray
    """Marks the samples of the tested group."""
    rng: np.random.Generator
    runtime: Runtime

    @property
    def groups(self) -> tuple[np.ndarray, np.ndarray]:
        return ~self.tested, self.tested

    @cached_property
    def sizes(self) -> np.ndarray:
        """TMM library sizes over their mean."""
        libraries = tmm_library_sizes(self.values, self.runtime)
        return libraries / libraries.mean()

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up the last axis within the reference and the tested group, which become the first axis."""
        return np.array([values @ group for group in self.groups])

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.array([values[..., group].mean(axis=-1) for group in self.groups])

    def per_sample(self, of_groups: np.ndarray) -> np.ndarray:
        """From groups by rows to rows by samples."""
        return of_groups.T[:, self.tested.astype(int)]


@dataclass(frozen=True, eq=False)
class Evidence:
    p: np.ndarray
    statistic: np.ndarray
    q: np.ndarray | None = None
    """Only where the method does not use Benjamini and Hochberg's."""
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    note: str = ""


def by_contrast(
    weigh: Callable[[TwoGroups], Evidence],
) -> Callable[[Counts, Design, Settings, Runtime], list[Tests]]:
    """Make a method of a function that weighs the evidence in two groups.

    These models have no offsets, so where effective lengths differ between samples the counts are divided by them.
    """

    def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
        values, found = np.rint(counts.values / relative_lengths(counts)), []
        for groups, step in zip(compared_samples(design), runtime.shares(len(design.contrasts)), strict=True):
            reference, tested = (group[values[:, group].any(axis=0)] for group in groups)
            own = values[:, np.append(reference, tested)]
            rows = own.any(axis=1)
            if not (len(reference) and len(tested) and own.shape[1] > 2 and rows.sum() >= MIN_GENES):
                none = np.full(len(rows), np.nan)
                reason = f"the two groups need three samples and {MIN_GENES} genes with reads"
                tests = expression_tests(counts, none, none, none[:, None], counted=rows)
                found.append(replace(tests, untested={reason: np.isnan(none)}))
                continue
            is_tested = np.arange(own.shape[1]) >= len(reference)
            pair = TwoGroups(own[rows], is_tested, np.random.default_rng(settings.seed), step)
            found.append(_tests(counts, rows, pair, weigh(pair)))
        return found

    return test


def _tests(counts: Counts, rows: np.ndarray, pair: TwoGroups, evidence: Evidence) -> Tests:
    before, after = np.log2(pair.means(pair.values / pair.sizes) + PRIOR_COUNT)
    p, statistic, change = (among(values, rows) for values in (evidence.p, evidence.statistic, after - before))
    columns = {name: among(values, rows) for name, values in evidence.columns.items()}
    tests = expression_tests(counts, p, statistic, change[:, None], columns, counted=rows)
    notes = [Note(text=evidence.note)] if evidence.note else []
    tests = replace(tests, untested={"no reads in the two groups": ~rows}, notes=notes)
    if evidence.q is None:
        return tests
    q = among(evidence.q, rows)
    return replace(tests, q_value=q, gene_q_value=None if tests.gene_q_value is None else q)
