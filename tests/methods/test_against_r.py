"""Each method named after a peer gives that peer's results on small simulated studies (see reference/freeze.py)."""

import numpy as np
import pytest

from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.design.formula import build_design
from dtu_engine.settings import Settings
from dtu_engine.stats.multiple_testing import benjamini_hochberg
from tests.methods.reference.studies import STUDIES, load

CLOSE = (1e-300, 0.999, 0.03, 1)
"""The smallest p-value compared, the least correlation, the usual relative error of log p, and the disputed calls."""
DIFFERENT = {
    # R refits the rest of the gene for each feature, where we take one step.
    ("usage-edger", "edger"): (1e-300, 0.995, 0.03, 1),
    # R's F-test takes the correlation of the coefficients from the unweighted design.
    ("genes-three-groups", "voom"): (1e-300, 0.998, 0.15, 1),
    # R sees each bootstrap and we see their variance, which matters at low counts.
    ("bootstraps", "sleuth"): (1e-10, 0.99, 0.15, 3),
    ("bootstraps", "sleuth-lrt"): (1e-300, 0.99, 0.15, 3),
}


@pytest.mark.parametrize(("name", "method"), [(name, m) for name, study in STUDIES.items() for m in study.methods])
def test_results_match_r(name, method):
    study, (counts, table) = STUDIES[name], load(name)
    contrast = ["any"] if study.sheet["condition"].nunique() > 2 else []
    settings = Settings(method=method, design=study.formula, contrast=contrast)
    (tests,) = METHODS[method].load()(counts, build_design(study.sheet, settings), settings, SERIAL)

    theirs = table[f"{method}:p_value"].where(counts.values.any(axis=1)).to_numpy()
    tested = ~np.isnan(theirs)
    if method != "limma":  # R gives up on a gene if one of its features has no residual degrees of freedom.
        assert np.array_equal(~np.isnan(tests.p_value), tested)
    floor, correlation, error, disputed = DIFFERENT.get((name, method), CLOSE)
    ours, theirs = (np.log(np.maximum(p[tested], floor)) for p in (tests.p_value, theirs))
    assert np.corrcoef(ours, theirs)[0, 1] >= correlation
    assert np.quantile(np.abs(ours - theirs) / (1 - theirs), 0.95) < error

    their_q = table[f"{method}:gene_q_value"].to_numpy()[counts.gene_offsets[:-1]]
    our_q = benjamini_hochberg(tests.gene_p_value) if tests.gene_q_value is None else tests.gene_q_value
    assert np.sum(their_q <= 0.05) >= 10
    assert np.sum(((our_q <= 0.05) != (their_q <= 0.05))[~np.isnan(their_q)]) <= disputed

    if "log2_fold_change" in tests.columns and f"{method}:log2_fold_change" in table:
        gaps = tests.columns["log2_fold_change"] - table[f"{method}:log2_fold_change"].to_numpy()
        assert np.quantile(np.abs(gaps[tested]), 0.99) < 0.02
