"""The default test: its speed and calls against R's limma, and its FDR and power on the panel of known truths."""

import io
import subprocess
import sys
from collections.abc import Iterator

import pandas as pd

from benchmarks._peers import read_counts, timed_analysis
from benchmarks.harness import DTU, Bench, Figure, attempt, speedup
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.settings import Settings

HELD_OUT_SEEDS = (101, 102, 103, 104)
MOST_FDR = 0.06


def measure(bench: Bench) -> Iterator[Figure]:
    yield from attempt("adaptive against R's limma", _speed(bench))
    yield from attempt("adaptive, bottomly", _real_calls(bench, "bottomly", "love"))
    yield from attempt("adaptive, pasilla", _real_calls(bench, "pasilla-exons", "expr", "layout"))
    yield from attempt("adaptive, seed 0", _against_peers(bench))
    yield from attempt("adaptive, held-out seeds", _held_out(bench))


def _speed(bench: Bench) -> Iterator[Figure]:
    files = bench.study("love2018")
    _, seconds, _ = bench.r_peer("limma", "expr", *files)
    _, cost = timed_analysis(read_counts(*files), Settings(filter="expr"))
    yield speedup("adaptive, love2018: the analysis against R's limma", cost.cpu, seconds, "5 or more")


def _real_calls(bench: Bench, name: str, limma_filter: str, *covariates: str) -> Iterator[Figure]:
    files = bench.study(name)
    _, _, folder = bench.r_peer("limma", limma_filter, *files, *covariates)
    theirs = (pd.read_csv(folder / "genes.tsv", sep="\t")["q_value"] <= 0.05).sum()
    result = analyse(read_counts(*files), Settings(design="~ " + " + ".join([*covariates, "condition"])))
    ours = (result.genes["q_value"] <= 0.05).sum()
    yield Figure(f"adaptive, {name}: genes called", ours, "genes", f"{theirs} or more, as R's limma")


def _panel(bench: Bench, seed: int) -> pd.DataFrame:
    """The scores of `dtu run` with default settings, by family."""
    dtu = [DTU, "run", "--counts", "{counts}", "--samples", "{samples}"]
    command = [sys.executable, bench.given("panel/panel.py"), "--seed", str(seed), "--", *dtu, "--out", "{out}"]
    printed = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True).stdout
    return pd.read_csv(io.StringIO(printed), sep="\t", index_col="family")


def _against_peers(bench: Bench) -> Iterator[Figure]:
    peers = pd.read_csv(bench.given("panel/peers.tsv"), sep="\t")
    sound = peers[(peers["method"] != "prototype") & (peers["fdr"] <= MOST_FDR)].groupby("family")["tpr"].max()
    for family, row in _panel(bench, 0).iterrows():
        target = f"{sound[family]:.3f} or more, as the best peer that holds its FDR" if family in sound else ""
        yield Figure(f"adaptive, {family}, seed 0", row["tpr"], "TPR", target, f"FDR {row['fdr']:.3f}")


def _held_out(bench: Bench) -> Iterator[Figure]:
    pooled = pd.concat([_panel(bench, seed) for seed in HELD_OUT_SEEDS]).groupby("family", sort=False).mean()
    for family, row in pooled.iterrows():
        what = f"adaptive, {family}, held-out seeds"
        yield Figure(what, row["fdr"], "FDR", f"{MOST_FDR} or less", f"TPR {row['tpr']:.3f}")
    transcripts = pooled[~pooled.index.str.contains("exons")]
    yield Figure("adaptive, transcript families, held-out seeds", transcripts["tpr"].mean(), "TPR", "0.65 or more")
