"""After dSpliceType (Zhu, Deng and Zhu 2014): a test for two change points in the coverage along an event.

Along an event, the log ratio of two groups' coverage is flat under the null hypothesis. Otherwise it steps at the two
ends of the alternative part. The paper takes its bases as the observations, although neighbours share their reads and
say nothing of how replicates vary. Here each sample gives one height of the step, for a moderated t-test.
"""

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.methods._pairs import compared_samples, event_tests, mean_and_variance
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.blocks import among
from dtu_engine.stats.distributions import f_tail
from dtu_engine.stats.moderation import moderate

MIN_READS = 5
"""On the alternative part and on the flanks, in the average sample."""
PRIOR_READS = 0.5


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    body, flanks, length = counts.layers["reads"], counts.layers["total"], counts.layers["length"]
    found = []
    for contrast, groups in zip(design.contrasts, compared_samples(design), strict=True):
        own_body, own_flanks = (reads[:, np.concatenate(groups)].mean(axis=1) for reads in (body, flanks))
        # The prior reads are shared out as the event's own are, so that a shallow sample leans to neither side.
        added = 2 * PRIOR_READS * ((own_body + 1) / (own_body + own_flanks + 2))[:, None]
        steps = np.log((body + added) / (flanks + 2 * PRIOR_READS - added) / length)
        steps[flanks == 0] = np.nan
        (before, first), (after, second) = (mean_and_variance(steps[:, group]) for group in groups)
        sizes = np.array([(flanks[:, group] > 0).sum(axis=1) for group in groups], float)
        df = sizes.sum(axis=0) - 2
        tested = (np.minimum(own_body, own_flanks) >= MIN_READS) & (sizes.min(axis=0) > 0) & (df > 0)
        p, t = np.full((2, len(body)), np.nan)
        if tested.any():
            variance = (first * sizes[0] + second * sizes[1])[tested] / df[tested]
            noise = moderate(variance, df[tested], np.log(1 / own_body[tested] + 1 / own_flanks[tested]))
            ratio = (after - before)[tested] / np.sqrt(noise.variance * (1 / sizes[:, tested]).sum(axis=0))
            p, t = among(f_tail(ratio**2, 1, noise.df), tested), among(ratio, tested)
        tests = event_tests(counts, design, contrast, p, t)
        tests.untested[f"under {MIN_READS} reads a sample on the alternative part or its flanks"] = ~tested
        found.append(tests)
    return found
