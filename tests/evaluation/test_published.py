"""What it takes to rerun the two published comparisons."""

from backend.services.comparisons import _with_method
from dtu_engine import Settings
from dtu_engine.catalog.papers import DISSERTATION_METHODS, MEHMOOD_METHODS
from tests.evaluation.test_commands import call, overall


def test_one_benchmark_scores_eleven_methods_at_several_sizes(tmp_path):
    scenario = "--preset de-1250-both --genes 300 --expression-genes 60 --replicates 6 --subset 2 --subset 6".split()
    call("benchmark", *scenario, *(f"--method={name}" for name in DISSERTATION_METHODS), "--out", tmp_path)
    auc = overall(tmp_path)["auc"]
    assert len(auc) == 22
    assert all(auc[f"{name} / 6 replicates"] > auc[f"{name} / 2 replicates"] > 0.6 for name in DISSERTATION_METHODS)
    assert "more than the 6" in call("benchmark", *scenario, "--subset", 7, "--out", tmp_path / "no", ok=False)


def test_another_method_keeps_the_bins_only_if_it_can_test_them():
    kept = [name for name in MEHMOOD_METHODS if _with_method(Settings(bins="event"), name).bins]
    assert kept == ["rmats", "suppa"]
