import csv

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from app.cli import dtu
from dtu_engine.evaluation import metrics
from dtu_engine.evaluation.against_truth import Evaluation, line_up_with_truth
from dtu_engine.evaluation.results import gather, read_all_results
from dtu_engine.evaluation.truth import Truth


def evaluate(out, truth, *results, options=()):
    arguments = ["evaluate", "--truth", truth, "--results", *results, *options, "--out", out]
    done = CliRunner().invoke(dtu, [str(word) for word in arguments], catch_exceptions=False)
    return pd.read_csv(out / "summary.tsv", sep="\t") if done.exit_code == 0 else done.output


def direct_count(status, q, p, threshold):
    """From dictionaries by gene, in which an untested gene is absent."""
    called = {gene for gene in status if q.get(gene, 2) <= threshold}
    true = {gene for gene in status if status[gene]}
    null_p = [p[gene] for gene in status.keys() - true if gene in p]
    ones, zeros = (np.array([p.get(gene, 2) for gene in genes]) for genes in (true, status.keys() - true))
    wins = (ones[:, None] < zeros).sum() + (ones[:, None] == zeros).sum() / 2
    return {
        "tp": len(called & true),
        "fp": len(called - true),
        "fn": len(true - called),
        "fdr": len(called - true) / max(len(called), 1),
        "tpr": len(called & true) / len(true) if true else np.nan,
        "type1_error": np.mean([value <= threshold for value in null_p]) if null_p else np.nan,
        "auc": wins / (len(ones) * len(zeros)) if len(ones) * len(zeros) else np.nan,
    }


@pytest.mark.parametrize("shared_only", [False, True])
def test_icobra_example_equals_a_direct_count(shared, tmp_path, shared_only):
    files = [shared / "results/icobra" / f"cobradata_example_{name}.txt" for name in ("truth", "results")]
    truth, results = (list(csv.DictReader(path.read_text().splitlines(), delimiter="\t")) for path in files)
    summary = evaluate(tmp_path, *files, options=["--shared-only"] * shared_only)
    assert set(summary["method"]) == {"edgeR", "voom", "DESeq2"} and summary["stratum"].nunique() == 9
    for row in summary.to_dict("records"):
        p, q = (
            {each["feature"]: float(each[name]) for each in results if each.get(name, "NA") != "NA"}
            for name in (f"{row['method']}:P", f"{row['method']}:adjP")
        )
        q = q or dict(zip(p, false_discovery_control(list(p.values())), strict=True))
        column, _, level = row["stratum"].partition(":")
        status = {
            each["feature"]: each["status"] == "1"
            for each in truth
            if (not level or each[column] == level) and (each["feature"] in p or not shared_only)
        }
        expected = direct_count(status, q, p, row["threshold"])
        assert {name: row[name] for name in expected} == pytest.approx(expected, nan_ok=True)

    written = [tmp_path / f"icobra-{name}.txt" for name in ("truth", "results")]
    pd.testing.assert_frame_equal(
        evaluate(tmp_path / "again", *written, options=["--shared-only"] * shared_only), summary
    )


GENES = st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.01, 0.05, 0.0500001, 0.3, 1, np.nan])), min_size=1)


@settings(max_examples=25)
@given(GENES)
def test_ties_and_missing_values(genes):
    status, q = (pd.Series(values).rename(index=str) for values in zip(*genes, strict=True))
    evaluation = line_up_with_truth(
        Truth(status, pd.DataFrame(index=status.index)), {"m": pd.DataFrame({"p_value": q, "q_value": q})}
    )
    known = q.dropna().to_dict()
    row = metrics.summary(evaluation, [], [0.05]).iloc[0]
    expected = direct_count(status.to_dict(), known, known, 0.05)
    assert {name: row[name] for name in expected} == pytest.approx(expected, nan_ok=True)
    curve = metrics.curves(evaluation, [])
    assert curve["q_value"].tolist() == sorted(set(known.values()))
    for step in curve.itertuples():
        expected = direct_count(status.to_dict(), known, known, step.q_value)
        assert (step.tp, step.fp) == (expected["tp"], expected["fp"])
    for outcome, count in (("false_positives", "fp"), ("false_negatives", "fn"), ("true_positives", "tp")):
        assert len(metrics.genes_with(evaluation, outcome, "m", 0.05, "overall")) == row[count]


TRUTH = "gene_id\tstatus\tsize\ng1\t1\t1\ng2\t1\t2\ng3\t0\t1\ng4\t0\t2\ng5\tNA\t1\n"


@pytest.fixture
def truth(tmp_path):
    (tmp_path / "truth.tsv").write_text(TRUTH)
    return tmp_path / "truth.tsv"


def test_complexes_contrasts_and_names(tmp_path, truth):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/genes.tsv").write_text("gene_id\tq_value\ng1+g3\t0.001\ng2\t0.01\ng4\t0.02\ng5\t0.001\n")
    (tmp_path / "two.csv").write_text("Gene ID,contrast,padj\ng1,B vs A,0\ng1,C vs A,1\ng4,C vs A,0\n")
    (tmp_path / "ranked.tsv").write_text("feature\tx:score\ng1\t9\ng3\t5\ng2\t4\ng4\t1\n")
    words = [tmp_path / "run", tmp_path / "run/genes.tsv", f"mine={tmp_path / 'two.csv'}", tmp_path / "ranked.tsv"]
    summary = evaluate(tmp_path, truth, *words).query("stratum == 'overall' and threshold == 0.05").set_index("method")
    assert list(summary.index) == ["run", "run (2)", "mine, B vs A", "mine, C vs A", "x"]
    assert summary[["tp", "fp", "fn"]][:4].to_numpy().tolist() == [[1, 1, 1], [1, 1, 1], [1, 0, 1], [0, 1, 2]]
    assert np.isnan(summary.loc["x", "fdr"]) and summary.loc["x", "auc"] == 0.75
    pairs = pd.read_csv(tmp_path / "overlap.tsv", sep="\t").set_index(["method", "other", "threshold"])
    assert pairs.loc["run", "mine, C vs A", 0.05].tolist() == [1, 1, 0.5]


@pytest.mark.parametrize(
    ("truth_text", "results_text", "words"),
    [
        (TRUTH, "gene_id\tq_value\nx\t0.1\n", "share no ID"),
        (TRUTH, "gene_id\tq_value\ng1\t0.1\ng1\t0.2\n", "line 3, column 'gene_id': 'g1' is there twice"),
        (TRUTH, "gene_id\tq_value\ng1\t3.5\n", "not between 0 and 1"),
        (TRUTH, "gene_id\teffect\ng1\t3.5\n", "has no column 'q_value'"),
        ("gene_id\tstatus\ng1\t2\n", "gene_id\tq_value\ng1\t0.1\n", "'2' is no status"),
        ("gene_id\tchanged\ng1\t1\n", "gene_id\tq_value\ng1\t0.1\n", "has no column 'status'"),
    ],
)
def test_bad_tables_are_named(tmp_path, truth, truth_text, results_text, words):
    truth.write_text(truth_text)
    (tmp_path / "results.tsv").write_text(results_text)
    assert words in evaluate(tmp_path, truth, tmp_path / "results.tsv")


def test_numbers_are_split_at_their_quartiles_and_a_comparison_survives_storage(tmp_path):
    index = pd.Index([f"g{n}" for n in range(21)])
    truth = Truth(pd.Series(True, index), pd.DataFrame({"length": [*range(1, 21), np.nan]}, index))
    strata = {name: mask.sum() for name, mask in truth.strata("length").items()}
    assert strata == {"1 to 5": 5, "6 to 10": 5, "11 to 15": 5, "16 to 20": 5, "no value": 1}
    evaluation = line_up_with_truth(truth, {"m": pd.DataFrame({"q_value": np.linspace(0, 0.2, 21)}, index)})
    evaluation.save(tmp_path)
    before, after = (metrics.summary(each, ["length"], [0.05]) for each in (evaluation, Evaluation.load(tmp_path)))
    pd.testing.assert_frame_equal(before, after)


def test_other_tools_versions_and_gene_names(tmp_path):
    (truth := tmp_path / "truth.tsv").write_text(
        "gene_id\tgene_name\tstatus\nENSG01\tA\t1\nENSG02\tB\t0\nENSG03\tC\t1\n"
    )
    (rmats := tmp_path / "uploads/rmats").mkdir(parents=True)
    head = "ID\tGeneID\tPValue\tFDR\tIncLevelDifference\n"
    (rmats / "SE.MATS.JC.txt").write_text(head + "1\tENSG01.4\t0.0001\t0.001\t0.3\n2\tENSG01.4\t0.5\t0.9\t0\n")
    (rmats / "RI.MATS.JC.txt").write_text(head + "1\tENSG02.1\t0.001\t0.01\t0.3\n")
    (rmats / "summary.txt").write_text("EventType\tTotal\nSE\t2\n")
    (named := tmp_path / "uploads/named.tsv").write_text("gene\tpadj\nC\t0.01\nZ\t0.01\n")
    summary = evaluate(tmp_path, truth, rmats, named).query("stratum == 'overall' and threshold == 0.05")
    assert summary[["method", "tp", "fp"]].to_numpy().tolist() == [["rMATS", 1, 1], ["named", 1, 0]]
    assert list(gather(read_all_results(tmp_path / "uploads", False, skip=truth))) == ["rMATS, rmats", "named"]


def test_an_fdr_exceeds_clearly_only_beyond_chance():
    scores = pd.DataFrame({"fp": [0, 9, 10, 1], "called": [0, 100, 100, 2], "threshold": 0.05})
    assert metrics.exceeds_clearly(scores).tolist() == [False, False, True, False]
