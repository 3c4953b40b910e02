"""limma's moderated t- and F-tests of expression (Smyth 2004), on weighted or variance-stabilised counts.

The null hypothesis is that the contrast does not change the mean of the transformed counts.
"""

from collections.abc import Callable

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.methods.deseq2 import normalised_sizes
from dtu_engine.methods.expression_counts import effective_libraries
from dtu_engine.methods.limma_trend import moderated_tests, unweighted
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.dispersion import dispersion_trend
from dtu_engine.stats.glm import of_rows
from dtu_engine.stats.linear import Model, codings
from dtu_engine.stats.voom import voom


def test_voom(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Log counts with a precision weight for each (Law et al. 2014)."""
    fits = voom(counts.values, effective_libraries(counts, runtime), codings(design), runtime, skip_zeros=False)
    return moderated_tests(counts, fits)


def test_vst(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """DESeq's variance-stabilising transformation (Anders and Huber 2010), fitted blind to the design."""
    values, sizes = normalised_sizes(counts)
    scaled = values / sizes
    base_mean = scaled.mean(axis=1)
    rows = np.flatnonzero(base_mean > 0)
    if len(rows):
        blind = Model(np.ones((len(counts.samples), 1)))
        trend = dispersion_trend(
            blind, lambda part: (values[rows[part]], of_rows(sizes, rows[part])), base_mean[rows], runtime
        )
        scaled = _stabilise(scaled, trend)
    return moderated_tests(counts, unweighted(scaled, design))


def _stabilise(scaled: np.ndarray, trend: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The integral of 1 / standard deviation up to each count, in units of log2 at large counts."""
    # With count = sinh(u)^2 the integrand has no pole at zero and is constant at large counts.
    positions = np.arcsinh(np.sqrt(scaled))
    edges = np.linspace(0, positions.max(), 2001)
    middles = np.sinh((edges[1:] + edges[:-1]) / 2) ** 2
    dispersion = trend(middles)
    steps = np.diff(np.sinh(edges) ** 2) / np.sqrt(middles + dispersion * middles**2)
    place = np.minimum(positions / edges[1], len(steps) - 1e-9)
    before = place.astype(np.int64)
    return (np.cumsum(steps)[before] - (before + 1 - place) * steps[before]) * np.sqrt(dispersion[-1]) / np.log(2)
