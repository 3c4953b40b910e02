"""The default test: its calls in real studies, its FDR and power on the panel of known truths, and its speed."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import _truths
from benchmarks._peers import read_counts, timed_analysis
from benchmarks._truths import CELL_LINES, FLY_GROUPS, TRANSCRIPT_FAMILIES, fly_q_values
from benchmarks.harness import Bench, Figure, attempt, speedup, timed
from dtu_engine import Counts, Dataset, Settings, analyse
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.thresholds import CALL_LEVEL

HELD_OUT_SEEDS = (201, 202, 203, 204)
CONFIRMED = 0.2
"""The q-value, in the fit of all samples, that confirms a call."""
MANY_FALSE = 0.2


def measure(bench: Bench) -> Iterator[Figure]:
    yield from attempt("adaptive, ls2-fly", _splicing_factor(bench))
    yield from attempt("adaptive, indisulam", _splicing_drug(bench))
    yield from attempt("adaptive, bottomly", _real_calls(bench, "bottomly", "love"))
    yield from attempt("adaptive, pasilla", _real_calls(bench, "pasilla-exons", "expr", "layout"))
    yield from attempt("adaptive, held-out seeds", _held_out(bench))
    yield from attempt("adaptive against R's limma", _speed(bench))
    yield from attempt("adaptive, large studies", _large_studies())


def _splicing_factor(bench: Bench) -> Iterator[Figure]:
    for group, in_all in zip(FLY_GROUPS, fly_q_values(bench, FLY_GROUPS), strict=True):
        called = fly_q_values(bench, (group,))[0] <= CALL_LEVEL
        peer = np.sum(fly_q_values(bench, (group,), method="edger", filter="love")[0] <= CALL_LEVEL)
        detail = f"{np.mean(in_all[called] <= CONFIRMED):.0%} confirmed in all 21 samples; `edger` calls {peer:,}"
        yield Figure(f"adaptive, ls2-fly, {group}", called.sum(), "genes", "200 or more, 80% confirmed", detail)


def _splicing_drug(bench: Bench) -> Iterator[Figure]:
    ours, theirs = {}, {}
    for line in CELL_LINES:
        table = analyse(_truths.drug_study(bench, line), runtime=SERIAL).features.set_index("feature_id")
        ours[line] = table[["event_q_value", "delta_usage"]].set_axis(["q", "change"], axis=1)
        files = sorted(bench.given("data/tools/rmats-indisulam", line).glob("*.MATS.*"))
        tables = [pd.read_csv(file, sep="\t") for file in files]
        table = pd.concat(own.set_index(own.iloc[:, 3:11].astype(str).agg(":".join, axis=1)) for own in tables)
        theirs[line] = table.loc[~table.index.duplicated(), ["FDR", "IncLevelDifference"]].set_axis(
            ["q", "change"], axis=1
        )

    def calls(tables: dict[str, pd.DataFrame], line: str) -> tuple[int, float]:
        """Their number, and the share whose direction is the same in another line."""
        change = tables[line].query("q <= @CALL_LEVEL")["change"]
        products = pd.concat([change * table["change"] for other, table in tables.items() if other != line]).dropna()
        return len(change), (products > 0).mean()

    for line in CELL_LINES:
        (count, repeated), (their_count, their_repeated) = calls(ours, line), calls(theirs, line)
        detail = f"the direction repeats in {repeated:.1%}; rMATS: {their_count:,} and {their_repeated:.1%}"
        yield Figure(f"adaptive, indisulam, {line}", count, "events", f"{0.9 * their_count:,.0f} or more", detail)


def _real_calls(bench: Bench, name: str, limma_filter: str, *covariates: str) -> Iterator[Figure]:
    files = bench.study(name)
    _, _, folder = bench.r_peer("limma", limma_filter, *files, *covariates)
    theirs = (pd.read_csv(folder / "genes.tsv", sep="\t")["q_value"] <= CALL_LEVEL).sum()
    result = analyse(read_counts(*files), Settings(design="~ " + " + ".join([*covariates, "condition"])))
    ours = (result.genes["q_value"] <= CALL_LEVEL).sum()
    yield Figure(f"adaptive, {name}: genes called", ours, "genes", f"{theirs} or more, as R's limma")


def _held_out(bench: Bench) -> Iterator[Figure]:
    powers, warned = [], []
    for family in _truths.families(bench):
        rates = []
        for case in (case for seed in HELD_OUT_SEEDS for case in _truths.cases(bench, family, seed)):
            result = analyse(case.dataset, runtime=SERIAL)
            rates.append(case.rates(result.genes["q_value"].to_numpy()))
            if family.startswith("mouse") and "crowded" not in family:
                warned.append((rates[-1][0], any("may coincide" in note.text for note in result.record.notes)))
        fdr, tpr = np.transpose(rates)
        powers.append(tpr.mean())
        detail = f"mean {fdr.mean():.3f}, worst {fdr.max():.2f} of {len(fdr)} cases; TPR {tpr.mean():.3f}"
        yield Figure(f"adaptive, {family}", np.median(fdr), "median FDR", "0.06 or less; mean 0.09 or less", detail)
    yield Figure("adaptive, transcript families", np.mean(powers[:TRANSCRIPT_FAMILIES]), "TPR", "0.68 or more")
    fdr, warning = np.transpose(warned)
    bad, others = warning[fdr > MANY_FALSE], warning[fdr <= MANY_FALSE]
    detail = f"of {len(bad)}; and {others.sum():.0f} of the other {len(others)}"
    yield Figure(f"adaptive, mouse splits with an FDR over {MANY_FALSE}", bad.sum(), "warn of a batch", "", detail)


def _speed(bench: Bench) -> Iterator[Figure]:
    files = bench.study("love2018")
    _, seconds, _ = bench.r_peer("limma", "expr", *files)
    _, cost = timed_analysis(read_counts(*files), Settings(filter="expr"))
    yield speedup("adaptive, love2018: the analysis against R's limma", cost.cpu, seconds, "5 or more")


def _large_studies() -> Iterator[Figure]:
    """Every group against the first, and any difference."""
    for groups, size, genes in (30, 3, 10_000), (100, 3, 10_000), (2, 5000, 1000):
        cost = timed(partial(analyse, large_study(groups, size, genes), runtime=SERIAL), repeats=1)
        yield Figure(f"adaptive, {groups} groups of {size:,}, {genes:,} genes", cost.cpu, "s of CPU", "minutes at most")


def large_study(groups: int, size: int, genes: int) -> Dataset:
    """Four isoforms a gene, with no change."""
    rng, samples = np.random.default_rng(0), [f"s{number}" for number in range(groups * size)]
    means = np.repeat(rng.lognormal(4.5, 1.3, genes), 4) * rng.gamma(0.8, size=4 * genes)
    values = rng.poisson(means[:, None] * rng.gamma(20, 1 / 20, (4 * genes, len(samples))))
    features = pd.DataFrame({"feature_id": np.arange(4 * genes), "gene_id": np.arange(4 * genes) // 4}).astype("str")
    sheet = pd.DataFrame({"condition": [f"g{number // size}" for number in range(len(samples))]}, samples)
    return Dataset(sheet, Counts.grouped(features, samples, values, "transcript"))
