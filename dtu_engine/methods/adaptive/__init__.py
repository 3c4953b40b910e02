"""The default test: moderated weighted least squares on usage, with the noise learnt from the whole study.

The null hypothesis is that a feature's mean share of its gene (an event's PSI) does not change. docs/model.md has the
model in eight steps, and `tuning` has its numbers.
"""

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.errors import Note
from dtu_engine.filters.depth import too_few_reads
from dtu_engine.methods.adaptive.contrasts import f_tests, hypotheses
from dtu_engine.methods.adaptive.genes import feature_traits, gene_p_values, gene_traits
from dtu_engine.methods.adaptive.noise import Noise, learn_noise
from dtu_engine.methods.adaptive.rows import feature_rows, has_enough_reads, switch_rows
from dtu_engine.methods.adaptive.tuning import TUNING
from dtu_engine.result import Tests
from dtu_engine.settings import Settings
from dtu_engine.stats.hypothesis_weights import weighted_q_values
from dtu_engine.stats.nested import BlockModel


def test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]:
    """Test each contrast of the design. The design is fitted, and its noise learnt, once for all of them."""
    testable = has_enough_reads(counts, design, TUNING, runtime.stage(0, 0.05, ""))
    too_few = f"too few reads of it, or of the rest of its {counts.whole}"
    if not testable.any():
        missing, genes = np.full(len(counts.values), np.nan), np.full(len(counts.gene_sizes), np.nan)
        return [Tests(missing, missing, genes, untested={too_few: ~row}) for row in testable]

    model = BlockModel.of(design)
    features = feature_rows(counts, np.flatnonzero(testable.any(axis=0)), model, TUNING, runtime.stage(0.05, 0.1, ""))
    noise, features = learn_noise(features, design, model, TUNING)
    switches = switch_rows(features)
    nulls = hypotheses(features, design, noise, runtime.stage(0.1, 0.3, ""))
    f, p = f_tests(features, design, noise, nulls, runtime.stage(0.3, 0.55, ""))
    switch_p = f_tests(switches, design, noise, nulls, runtime.stage(0.55, 0.7, ""))[1]
    traits = gene_traits(features)

    found = []
    for at, contrast in enumerate(runtime.stage(0.7, 1, "").each(design.contrasts)):
        shallow = np.logical_or.reduce([~testable[at], *too_few_reads(counts, design, contrast).values()])
        statistic, p_value = np.full((2, len(counts.values)), np.nan)
        statistic[features.feature], p_value[features.feature] = f[at], p[at]
        statistic[shallow] = p_value[shallow] = np.nan
        gene_p = gene_p_values(p_value, features, switch_p[at], switches, TUNING)
        gene_q = weighted_q_values(gene_p, traits, TUNING.first_pass)
        columns = {}
        if counts.kind == "event":
            columns["event_q_value"] = weighted_q_values(p_value, feature_traits(features), TUNING.first_pass)
        untested = {too_few: ~testable[at], "too few samples have reads to fit the design": np.isnan(p_value)}
        found.append(Tests(p_value, statistic, gene_p, gene_q, None, untested, columns, notes=_notes(noise)))
    return found


def _notes(noise: Noise) -> list[Note]:
    if not (count := len(noise.factors)):
        return []
    patterns = "1 pattern" if count == 1 else f"{count} patterns"
    return [Note(text=f"The test allowed for {patterns} of usage that samples share outside the design.")]
