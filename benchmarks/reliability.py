"""The cost of a whole reliability check beside one R DEXSeq run, and how well its FDR estimates track the truth."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Bench, Figure, attempt, speedup
from dtu_engine import Settings, analyse
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.reliability.options import Resampling
from dtu_engine.reliability.resampling import check_reliability
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate

METHODS = ["adaptive", "dexseq", "limma", "edger"]


def measure(bench: Bench) -> Iterator[Figure]:
    yield from attempt("True FDR", tracking())
    yield from attempt("Reliability on bottomly", _against_dexseq(bench))


def _against_dexseq(bench: Bench) -> Iterator[Figure]:
    """R is stopped once it has used a quarter more CPU than the whole check."""
    counts, samples = bench.study("bottomly")
    also = [word for method in METHODS[1:] for word in ("--also", method)]
    ours = bench.dtu(
        "reliability", "--samples", samples, "--counts", counts, *also, "--out", bench.scratch / "reliability"
    )
    peer, _, _ = bench.r_peer("dexseq", "none", counts, samples, limit=round(1.25 * ours.cpu))
    what = "Reliability of four methods on bottomly, against one R DEXSeq run"
    yield speedup(what, ours.cpu, peer.cpu, "1", peer.finished)


def tracking() -> Iterator[Figure]:
    """With six replicates, three against three can be split within one group; with three, they are relabelled."""
    for replicates, how in ((6, "within one group"), (3, "relabelled")):
        study = simulate(
            Scenario.model_validate({"genes": 5000, "dtu_genes": 400, "replicates": replicates, "seed": 7})
        )
        dataset, true_genes = study.count_dataset(), set(study.truth.query("status == 1")["gene_id"])
        options = Resampling.model_validate({"also": METHODS[1:], "replicates": [3]})
        settings = Settings.model_validate({"filter": "none"})
        checked = check_reliability(dataset, settings, options)
        for row in checked.findings.subsets:
            false_shares = []
            for kept in checked.draws.query("kind == 'subset' and method == @row.method")["samples"]:
                left_out = sorted(set(dataset.samples.index) - set(kept.replace(" | ", ", ").split(", ")))
                genes = analyse(
                    dataset, settings.model_copy(update={"method": row.method, "exclude": left_out}), SERIAL
                ).genes
                false_shares.append(1 - genes["gene_id"][genes["q_value"] <= 0.05].isin(true_genes).mean())
            estimates = f"matched_fdr {row.matched_fdr:.3f}, mock_fdr {row.mock_fdr:.3f}"
            yield Figure(
                f"True FDR of {row.method}, 3 against 3, {how}", float(np.mean(false_shares)), "", "", estimates
            )
