"""What holds for every reimplemented method, whatever R does: odd data, any design, any number of threads."""

from dataclasses import replace

import numpy as np
import pytest

from dtu_engine import Dataset
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.design.formula import build_design
from dtu_engine.errors import InputError
from dtu_engine.methods.expression_counts import counts_for_expression
from dtu_engine.settings import Settings
from dtu_engine.stats.linear import Model
from tests.core.studies import counts_of, sheet, switching_genes
from tests.methods.reference.older import OLDER

USAGE = ["dexseq", "junctionseq", "limma", "limma-simes", "edger"]
EXPRESSION = [name for name, method in METHODS.items() if method.of_expression and name not in OLDER]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def run(method, genes, samples, runtime=SERIAL, **options):
    """Analyse each feature of `genes`, dressed as the method needs."""
    counts = counts_of(genes, "exon-junction" if method == "junctionseq" else "transcript")
    if METHODS[method].needs_bootstraps:
        counts = replace(counts, layers={"variance": counts.values.copy()})
    level = "transcript" if method in EXPRESSION else None
    return analyse(
        Dataset(samples, counts),
        Settings(method=method, filter="none", level=level, related_samples="keep", **options),
        runtime,
    )


ODD = {
    "one gene": {"a": [[50, 60, 55, 20, 22, 18], [20, 25, 21, 70, 66, 80]]},
    "identical samples": {f"g{n}": [[10 * n + 30] * 6, [7] * 6] for n in range(40)},
    "a single read": {"a": [[1, 0, 0, 0, 0, 0], [0] * 6], "b": [[0] * 6] * 2},
    "an empty sample": {f"g{n}": [[50 + n, 0, 55, 20, 22 + n, 18], [20, 0, 21 + n, 70, 66, 80]] for n in range(40)},
    "zeros, lone features and huge counts": switching_genes([False] * 6, genes=30)
    | {
        "empty": [[0] * 6] * 2,
        "lone": [[5, 9, 4, 80, 70, 60]],
        "one used": [[0] * 6, [30, 40, 20, 50, 30, 20]],
        "swap": [[900, 800, 700, 0, 0, 0], [0, 0, 0, 900, 950, 800]],
        "huge": [[1e9, 2e9, 1e9, 0, 1, 0], [3, 1, 2, 2e9, 1e9, 3e9]],
    },
}


@pytest.mark.parametrize("case", ODD)
@pytest.mark.parametrize("method", USAGE + EXPRESSION)
def test_odd_data_give_p_values_or_reasons(method, case):
    result = run(method, ODD[case], sheet("AAABBB"))
    for table in (result.genes, result.features):
        assert (table["p_value"].between(0, 1) | (table["reason"] != "")).all()
    if case == "identical samples":
        assert not (result.features["p_value"] < 0.9).any()
    if case.startswith("zeros"):
        assert result.genes.set_index("gene_id").loc["swap", "q_value"] < 0.05


@pytest.mark.parametrize("method", USAGE + EXPRESSION)
def test_threads_and_block_sizes_change_nothing(method, monkeypatch):
    genes, samples = switching_genes([False] * 3 + [True] * 3, genes=100), sheet("AAABBB")
    whole = run(method, genes, samples).features["p_value"].to_numpy()
    monkeypatch.setattr(Model, "block_size", 37)
    one, two = (run(method, genes, samples, Runtime(n)).features["p_value"].to_numpy() for n in (1, 2))
    assert np.array_equal(one, two, equal_nan=True)
    assert one == pytest.approx(whole, rel=1e-6, nan_ok=True)


@pytest.mark.parametrize("method", [name for name in USAGE + EXPRESSION if name != "edger-exact"])
def test_any_difference_among_three_groups_with_donors(method):
    genes = switching_genes([False] * 8 + [True] * 4, genes=200, changed=20)
    samples, options = sheet("AAAABBBBCCCC", donor="wxyz" * 3), {"design": "~ donor + condition", "contrast": ["any"]}
    found, other = (run(method, genes, samples, reference=level, **options).genes for level in "AC")
    assert (found["q_value"][:20] <= 0.05).mean() > 0.8
    assert (found["p_value"][20:] <= 0.05).mean() < 0.12
    assert np.log(found["p_value"] + 1e-300).to_numpy() == pytest.approx(
        np.log(other["p_value"] + 1e-300), rel=1e-3, abs=1e-3
    )


def test_the_exact_test_refuses_covariates():
    with pytest.raises(InputError, match="edger-exact"):
        run("edger-exact", ODD["one gene"], sheet("AAABBB", donor="xyzxyz"), design="~ donor + condition")


def test_the_exact_test_compares_each_of_three_groups_on_its_own():
    genes = switching_genes([False] * 6 + [True] * 3, genes=200, changed=20)
    found = run("edger-exact", genes, sheet("AAABBBCCC")).genes
    called = found[found["p_value"] <= 0.001].groupby("contrast").size()
    assert called.get("B vs A", 0) <= 2 and called["C vs A"] >= 18


def test_junctionseq_gives_exons_and_junctions_their_own_trends():
    rng, samples = np.random.default_rng(0), sheet("AAAABBBB")
    dispersions = np.array([[0.01], [0.01], [0.3], [0.3]])
    means = rng.lognormal(5, 1, 400)
    counts = counts_of(
        {n: rng.poisson(rng.gamma(1 / dispersions, m * dispersions, (4, 8))) for n, m in enumerate(means)}
    )
    features = counts.features.assign(feature_type=["exon", "exon", "junction", "junction"] * 400)
    counts = replace(counts, features=features, layers={"total": counts.values + 20 * means.repeat(4)[:, None]})
    design, is_junction = build_design(samples, Settings()), np.arange(1600) % 4 > 1
    apart, together = (
        METHODS[name].load()(counts, design, Settings(), SERIAL)[0] for name in ("junctionseq", "dexseq")
    )
    trend = apart.columns["dispersion_trend"]
    assert np.median(trend[is_junction]) > 5 * np.median(trend[~is_junction])
    assert np.mean(apart.p_value[is_junction] < 0.05) < np.mean(together.p_value[is_junction] < 0.05)


def test_gene_lengths_follow_the_isoforms_in_use():
    counts = counts_of({"a": [[100, 0, 100, 0], [0, 400, 400, 0]], "b": [[0] * 4, [0] * 4]})
    lengths = np.array([[1000.0], [4000], [100], [300]]).repeat(4, axis=1)
    scaled = replace(counts, values=counts.values / lengths, layers={"reads": counts.values, "length": lengths})
    genes = counts_for_expression(scaled, "gene")
    assert genes.values.tolist() == [[100, 400, 500, 0], [0] * 4]
    assert genes.layers["length"] == pytest.approx(np.array([[1000, 4000, 2500, 1e10 ** (1 / 3)], [200] * 4]))


@pytest.mark.parametrize("method", [name for name in EXPRESSION if not METHODS[name].needs_bootstraps])
def test_a_switch_to_a_longer_isoform_is_no_change_in_level(method):
    molecules = counts_of(switching_genes([False] * 4 + [True] * 4, genes=200, changed=20))
    lengths = np.tile([[500.0], [5000], [500]], (200, 8))
    reads = molecules.values * lengths / 500

    def called(counts):
        genes = analyse(Dataset(sheet("AAAABBBB"), counts), Settings(method=method), SERIAL).genes
        return (genes["q_value"][:20] <= 0.05).sum()

    assert called(replace(molecules, values=reads)) >= 15
    assert called(replace(molecules, layers={"reads": reads, "length": lengths})) <= 1
