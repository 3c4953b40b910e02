"""The ten tools of Mehmood et al. (2020) on one set of simulated alignments, with their measures and the truth."""

import itertools
import time
from collections.abc import Iterator

import pandas as pd

from benchmarks.harness import Bench, Figure
from dtu_engine import Dataset, Inputs, Runtime, Settings, analyse, read_study
from dtu_engine.catalog.papers import MEHMOOD_METHODS

REPLICATES = 8
TOP = 100
EXON_BASED = ("dexseq", "edger", "junctionseq", "limma")


def measure(bench: Bench) -> Iterator[Figure]:
    scenario = ["--genes", 1000, "--dtu-genes", TOP, "--replicates", REPLICATES, "--output", "bam"]
    folder = bench.generated("ten-tools", lambda out: bench.dtu("simulate", *scenario, "--out", out))
    dataset = read_study(Inputs(samples=folder / "samples.tsv", annotation=folder / "annotation.gtf"))
    truth = pd.read_csv(folder / "truth.tsv", sep="\t", index_col="gene_id")["status"]
    changed, samples = set(truth.index[truth == 1]), dataset.samples
    beyond_three = samples.index[samples.groupby("condition").cumcount() >= 3].tolist()
    mock = samples[:REPLICATES].assign(condition=["a", "b"] * (REPLICATES // 2))
    mocked = Dataset(mock, None, dataset.alignments, dataset.annotation, dataset.report)
    best = {}
    for method in MEHMOOD_METHODS:
        few, false = _called(_genes(dataset, method, beyond_three)), _called(_genes(mocked, method, []))
        started = time.process_time()
        genes = _genes(dataset, method, [])
        seconds, called, best[method] = time.process_time() - started, _called(genes), set(genes.index[:TOP])
        detail = (
            f"{len(called - changed)} false; {len(few)} at 3 replicates, {len(few - changed)} false; "
            f"{len(false)} in a mock comparison; {seconds:.1f} s"
        )
        yield Figure(f"{method}: calls at {REPLICATES} replicates", len(called), "genes", detail=detail)
    pairs = pd.DataFrame(
        {"exon_based": one in EXON_BASED and other in EXON_BASED, "shared": len(best[one] & best[other]) / TOP}
        for one, other in itertools.combinations(best, 2)
    )
    for exon_based, shared in pairs.groupby("exon_based")["shared"]:
        what = "two exon-based tools" if exon_based else "any other two"
        yield Figure(f"Top {TOP} genes shared by {what}", shared.mean(), "", detail=f"{shared.min()} to {shared.max()}")


def _genes(dataset: Dataset, method: str, excluded: list[str]) -> pd.DataFrame:
    genes = analyse(dataset, Settings(method=method, exclude=excluded), Runtime(1)).genes
    return genes.set_index("gene_id").sort_values(["q_value", "p_value"])


def _called(genes: pd.DataFrame) -> set[str]:
    return set(genes.index[genes["q_value"] <= 0.05])
