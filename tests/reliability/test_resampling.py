from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from app.cli import dtu
from dtu_engine import Dataset, InputError, Runtime, Settings, analyse
from dtu_engine.design.formula import build_design
from dtu_engine.reliability.draws import Resampler
from dtu_engine.reliability.options import Resampling
from dtu_engine.reliability.resampling import check_reliability
from dtu_engine.reliability.thinning import thin_counts
from tests.core.studies import counts_of, sheet, switching_genes, two_groups


def resampler(table, formula="~ condition"):
    return Resampler(build_design(table, Settings(design=formula, contrast=["B vs A"])), np.random.default_rng(0))


def crossed(design, column):
    return pd.crosstab(design.samples[column], design.sample_groups).to_numpy()


def test_subsets_are_distinct_and_stop_when_there_are_no_more():
    draws = resampler(sheet("AAABBB"))
    assert draws.usual_sizes() == [2, 3]
    assert len({tuple(design.samples.index) for design in draws.subsets(2, 50)}) == 9
    assert len(draws.subsets(3, 10)) == 1


def test_subsets_keep_donors_whole():
    table = sheet("AB" * 6 + "A", donor=[*np.repeat(list("pqrstu"), 2), "v"], batch="xy" * 3 + "yx" * 3 + "x")
    designs = resampler(table, "~ batch + donor + condition").subsets(4, 10)
    assert len(designs) == 10
    assert all(crossed(design, "donor").tolist() == [[1, 1]] * 4 for design in designs)


def test_subsets_and_mocks_balance_batches():
    draws = resampler(sheet("A" * 8 + "B" * 8, batch="xxxxyyyy" * 2), "~ batch + condition")
    assert all(np.equal(*crossed(design, "batch").T).all() for design in draws.subsets(3, 10))
    kind, mocks = draws.mocks(4, 10)
    assert (kind, len(mocks)) == ("within one group", 10)
    for design in mocks:
        assert set(design.samples.index) == {f"s{number}" for number in range(8)}
        assert crossed(design, "batch").tolist() == [[2, 2], [2, 2]]


def test_paired_or_small_groups_are_relabelled_with_the_true_group_in_the_design():
    kind, mocks = resampler(sheet("AB" * 4, donor="ppqqrrss"), "~ donor + condition").mocks(4, 10)
    assert (kind, len(mocks)) == ("relabelled", 3)
    for design in mocks:
        assert design.formula == "~ donor + true group + mock group"
        assert crossed(design, "true group").tolist() == [[2, 2], [2, 2]]
        assert crossed(design, "donor").tolist() == [[1, 1]] * 4


def test_thinning_is_binomial_and_keeps_totals_above_counts():
    counts = counts_of({"g": np.full((2000, 2), 100.5)})
    thinned = thin_counts(replace(counts, layers={"total": counts.values + 3}), 0.25, np.random.default_rng(0))
    assert thinned.values.mean() == pytest.approx(25.1, abs=0.3)
    assert thinned.values.var() == pytest.approx(100 * 0.25 * 0.75, rel=0.1)
    assert (thinned.layers["total"] >= thinned.values).all()


@pytest.fixture(scope="module")
def study():
    return Dataset(sheet("A" * 6 + "B" * 6), counts_of(switching_genes([False] * 6 + [True] * 6)))


@pytest.fixture(scope="module")
def checked(study):
    return check_reliability(study, Settings(), Resampling(also=["limma"], draws=4))


def test_a_draw_equals_the_analysis_of_its_samples(study, checked):
    def called(**settings):
        return set(analyse(study, Settings(**settings)).genes.query("q_value <= 0.05").gene_id)

    draw = checked.draws.iloc[0]
    left_out = set(study.samples.index) - set(draw.samples.replace(" | ", ", ").split(", "))
    full, subset = called(), called(exclude=list(left_out))
    assert (draw.calls, checked.findings.calls[0]) == (len(subset), len(full))
    assert draw.precision == len(subset & full) / len(subset)
    assert draw.recall == len(subset & full) / len(full)


def test_clear_switches_are_stable_and_mocks_are_quiet(checked):
    found = checked.findings
    assert [(row.replicates, row.mock) for row in found.subsets[:3]] == [
        (3, "within one group"),
        (5, "relabelled"),
        (6, "relabelled"),
    ]
    assert all(row.recall > 0.85 and row.mock_fdr < 0.1 for row in found.subsets)
    assert checked.genes.share_called[:30].min() == 1
    assert checked.genes.share_called[30:].mean() < 0.02
    assert found.overlap[0][1] > 0.9
    assert all(note.level == "info" for note in found.summary)
    assert "are likely to be false, which is in line with the 5%" in found.summary[0].text
    assert "splitting one group in two" in found.summary[1].text


def test_a_test_that_overshoots_is_exposed():
    """Half the genes follow a hidden batch, which random splits of one group often line up with."""
    batch = switching_genes([True, False] * 6, changed=300, seed=1)
    genes = switching_genes([False] * 6 + [True] * 6) | {f"b{name}": rows for name, rows in batch.items()}
    study = Dataset(sheet("A" * 6 + "B" * 6), counts_of(genes))
    draws = check_reliability(study, Settings(method="limma"), Resampling(replicates=[3])).draws
    assert draws.query("kind == 'mock'").mock_fdr.max() == 1


def test_the_thread_count_changes_nothing(study, checked):
    again = check_reliability(study, Settings(), Resampling(also=["limma"], draws=4), Runtime(threads=2))
    assert again.findings == checked.findings


@pytest.mark.parametrize(
    ("table", "settings", "options", "message"),
    [
        (sheet("AAABBB"), {}, {"replicates": [4]}, "the smaller group has 3"),
        (sheet("AAAAAB"), {}, {}, "at least two samples, or donors, in each"),
        (sheet("AABBCC"), {"contrast": ["any"]}, {}, "a comparison of two groups"),
    ],
)
def test_what_cannot_be_resampled_says_why(table, settings, options, message):
    with pytest.raises(InputError, match=message):
        check_reliability(replace(two_groups(), samples=table), Settings(**settings), Resampling(**options))


def test_the_command_on_alignments(tmp_path):
    def run(*words):
        done = CliRunner().invoke(dtu, [str(word) for word in words], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    run("simulate", "--genes", 150, "--dtu-genes", 20, "--output", "bam", "--out", tmp_path)
    files = ["--samples", tmp_path / "samples.tsv", "--annotation", tmp_path / "annotation.gtf"]
    assert "are still called" in run("reliability", *files, "--draws", 3, "--out", tmp_path / "out")
    subsets = pd.read_csv(tmp_path / "out/subsets.tsv", sep="\t", index_col="replicates")
    assert subsets.loc[3, ["precision", "recall"]].tolist() == [1, 1]
    assert subsets.mock_fdr[3] < 0.2
    depth = pd.read_csv(tmp_path / "out/depth.tsv", sep="\t", index_col="fraction")
    assert depth.recall[0.25] <= depth.recall[0.75] <= depth.recall[1] == 1


@pytest.mark.parametrize(("size", "kind"), [(2, "within one group"), (3, "relabelled")])
def test_mocks_never_compare_the_groups_that_a_contrast_pools(size, kind):
    design = build_design(sheet("AAABBCCC"), Settings(contrast=["A vs rest"]))
    found, mocks = Resampler(design, np.random.default_rng(0)).mocks(size, 10)
    assert found == kind and mocks
    for mock in mocks:
        assert "true group" in mock.covariates
        assert mock.samples["true group"].nunique() == mock.samples["condition"].nunique()
        assert np.abs(np.subtract(*crossed(mock, "condition").T)).max() <= 1 + (kind == "relabelled")
