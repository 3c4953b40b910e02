"""Repeating an analysis on subsets of its samples, on mock comparisons, and with fewer reads."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.analysis.apply import apply_method
from dtu_engine.analysis.pipeline import described, prepare_analysis, prepare_counts
from dtu_engine.analysis.plan import Plan, plan_analysis
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.design.model import Design
from dtu_engine.errors import InputError, listing
from dtu_engine.io.tsv import write_tsv
from dtu_engine.reliability.agreement import top_overlap
from dtu_engine.reliability.draws import Resampler
from dtu_engine.reliability.options import DepthRow, Findings, MockKind, Resampling, SubsetRow
from dtu_engine.reliability.summary import summarise
from dtu_engine.reliability.thinning import thin
from dtu_engine.settings import Settings

FRACTIONS = (0.25, 0.5, 0.75)
THINNINGS = 3


@dataclass(frozen=True, eq=False)
class Reliability:
    findings: Findings
    draws: pd.DataFrame
    """A row for each subset and mock comparison."""
    genes: pd.DataFrame
    """`gene_id`, `q_value` and `share_called` for the first method, then its share of draws at each size."""

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        found = self.findings
        overlap = pd.DataFrame(found.overlap, columns=found.methods)
        tables = {
            "subsets": pd.DataFrame([row.model_dump() for row in found.subsets], columns=[*SubsetRow.model_fields]),
            "depth": pd.DataFrame([row.model_dump() for row in found.depths]),
            "overlap": pd.concat([pd.DataFrame({"method": found.methods}), overlap], axis=1),
            "draws": self.draws,
            "genes": self.genes,
        }
        for name, table in tables.items():
            write_tsv(table, folder / f"{name}.tsv")
        (folder / "reliability.json").write_text(found.model_dump_json(indent=2) + "\n", "utf-8")


@dataclass(frozen=True, eq=False)
class _Outcome:
    """One test of the genes."""

    p: np.ndarray
    q: np.ndarray
    called: np.ndarray

    @property
    def calls(self) -> int:
        return int(self.called.sum())

    def against(self, full: "_Outcome") -> dict[str, float]:
        shared = float((self.called & full.called).sum())
        return {"calls": self.calls, "precision": _ratio(shared, self.calls), "recall": _ratio(shared, full.calls)}

    def explained_by(self, mock: "_Outcome") -> float:
        """The share of these calls to expect from unchanged genes whose p-values are spread like the mock's."""
        tested = np.sort(self.p[self.p <= 1])
        if not self.calls or not (mock.p <= 1).any():
            return np.nan
        rate = np.mean(mock.p[mock.p <= 1] <= tested[self.calls - 1])
        return min(rate * (len(tested) - self.calls) / self.calls, 1)


@dataclass(frozen=True, eq=False)
class _Size:
    replicates: int
    subsets: list[Design]
    mock: MockKind
    mocks: list[Design]


def check_reliability(
    dataset: Dataset, settings: Settings, options: Resampling | None = None, runtime: Runtime = SERIAL
) -> Reliability:
    """Check one comparison of two groups: the first that `settings` name or imply.

    Bins and the isoform prefilter are those of the whole study; filters and tests are repeated in every draw.
    """
    options = options or Resampling()
    first, *others = _plans(dataset, settings, options)
    first, prepared = prepare_analysis(dataset, first, runtime.stage(0, 0.02, "Preparing the counts"))
    plans = [first, *(replace(plan, design=first.design, libraries=first.libraries) for plan in others)]
    resampler = Resampler(plans[0].design, np.random.default_rng(settings.seed))
    sizes = draw_sizes(resampler, options)
    fulls, subsets, draws, rankings = [], [], [], {}
    for number, plan in enumerate(plans):
        name, span = plan.settings.method, 0.8 / len(plans)
        stage = runtime.stage(number * span, (number + 1) * span, f"Resampling with {plan.method.label}")
        counts = (prepare_counts(dataset, plan, stage.stage(0, 0.05, "")) if number else prepared).counts
        full, outcomes = _test_draws(counts, plan, sizes, options.threshold, stage.stage(0.05, 1, ""))
        for size, (real, mock) in zip(sizes, outcomes, strict=True):
            draws.append(_draw_rows(size, real, mock, full).assign(method=name))
            subsets.append(_subset_row(name, size, draws[-1]))
        order = np.lexsort((full.p, full.q))
        rankings[name] = pd.Index(counts.gene_ids)[order[(full.p <= 1)[order]]]
        fulls.append(full)
        if number == 0:
            genes = pd.DataFrame({"gene_id": counts.gene_ids, "q_value": full.q})
            shares = {
                f"{size.replicates} replicates": real
                for size, (real, _) in zip(sizes, outcomes, strict=True)
                if size.replicates < resampler.most
            }
    stage = runtime.stage(0.8, 1, "Thinning the reads")
    depths, at_half = _thin_reads(dataset, plans[0], genes["gene_id"], fulls[0], options.threshold, stage)
    stability = next(reversed(shares), "half the reads")
    shares["half the reads"] = at_half
    columns = {what: np.mean([outcome.called for outcome in found], axis=0) for what, found in shares.items()}
    genes = genes.assign(share_called=columns[stability], **{_column(what): columns[what] for what in columns})
    top, overlap = top_overlap(rankings)
    findings = Findings(
        contrast=resampler.contrast.name,
        threshold=options.threshold,
        replicates=resampler.most,
        methods=[*rankings],
        calls=[full.calls for full in fulls],
        subsets=subsets,
        depths=depths,
        stability=f"{len(shares[stability])} draws with {stability}",
        top=top,
        overlap=overlap,
        summary=[],
    )
    findings.summary = summarise(findings, columns[stability][fulls[0].called])
    table = pd.concat(draws, ignore_index=True)
    return Reliability(findings, table[["method", *table.columns.drop("method")]], genes)


def _column(what: str) -> str:
    return "share_with_" + what.replace(" ", "_")


def _plans(dataset: Dataset, settings: Settings, options: Resampling) -> list[Plan]:
    """A plan for each method, all for the same single contrast."""
    report = described(dataset)
    design = plan_analysis(dataset.samples, report, settings).design
    pairs = [contrast.name for contrast in design.contrasts if contrast.reference is not None]
    if not pairs:
        asked = listing(contrast.name for contrast in design.contrasts)
        example = f" Choose a contrast such as '{design.groups[1]} vs {design.groups[0]}'." if design.groups[1:] else ""
        raise InputError(f"Reliability is checked for a comparison of two groups, not for {asked}.{example}")
    methods = dict.fromkeys([settings.method, *options.also])
    changes = [{"method": method, "contrast": pairs[:1]} for method in methods]
    return [plan_analysis(dataset.samples, report, settings.model_copy(update=change)) for change in changes]


def draw_sizes(resampler: Resampler, options: Resampling) -> list[_Size]:
    if resampler.most < 2 or resampler.design.residual_df == 0:
        raise InputError("Resampling needs replicates: at least two samples, or donors, in each compared group.")
    if max(options.replicates, default=0) > resampler.most:
        raise InputError(
            f"A subset cannot have {max(options.replicates)} replicates: the smaller group has {resampler.most}."
        )
    sizes = [
        _Size(size, resampler.subsets(size, options.draws), *resampler.mocks(size, options.draws))
        for size in sorted(set(options.replicates)) or resampler.usual_sizes()
    ]
    if not any(size.subsets for size in sizes):
        raise InputError(f"No subset leaves enough samples to fit '{resampler.design.formula}'. Choose larger subsets.")
    return [size for size in sizes if size.subsets]


def _test(counts: Counts, settings: Settings, threshold: float, designs: list[Design]) -> list[_Outcome]:
    outcomes = []
    for design in designs:
        (tests,) = apply_method(counts.select_samples(list(design.samples.index)), design, settings)
        assert tests.gene_q_value is not None
        outcomes.append(_Outcome(tests.gene_p_value, tests.gene_q_value, tests.gene_q_value <= threshold))
    return outcomes


def _test_draws(
    counts: Counts, plan: Plan, sizes: list[_Size], threshold: float, runtime: Runtime
) -> tuple[_Outcome, list[tuple[list[_Outcome], list[_Outcome]]]]:
    """The outcome on all samples and, for each size, those of its subsets and of its mock comparisons."""
    # A method that takes no covariate cannot remove the true groups' effect from a relabelling.
    takes = plan.method.designs == "any"
    groups = [[plan.design]]
    for size in sizes:
        groups += [size.subsets, size.mocks if takes or size.mock == "within one group" else []]
    # Each task of a cluster is sent the counts, so there it takes a whole group of draws.
    tasks = groups if runtime.scheduler else [[design] for group in groups for design in group]
    found = runtime.distribute(partial(_test, counts, plan.settings, threshold), tasks)
    outcomes = (outcome for task in found for outcome in task)
    (full,), *rest = [[next(outcomes) for _ in group] for group in groups]
    return full, list(zip(rest[::2], rest[1::2], strict=True))


def _draw_rows(size: _Size, real: list[_Outcome], mock: list[_Outcome], full: _Outcome) -> pd.DataFrame:
    def about(kind: str, design: Design) -> dict[str, Any]:
        design = design.focused(*design.contrasts)
        sides = [", ".join(design.samples.index[design.sample_groups == group]) for group in design.groups]
        return {"replicates": size.replicates, "kind": kind, "samples": " | ".join(sides)}

    rows = [about("subset", design) | found.against(full) for design, found in zip(size.subsets, real, strict=True)]
    usual = float(np.median([found.calls for found in real]))
    for design, found in zip(size.mocks, mock, strict=False):
        estimates = {
            "calls": found.calls,
            "mock_fdr": min(found.calls / usual, 1) if usual else 1 if found.calls else np.nan,
            "matched_fdr": pd.Series([each.explained_by(found) for each in real]).mean(),
        }
        rows.append(about("mock", design) | estimates)
    columns = ["replicates", "kind", "calls", "precision", "recall", "mock_fdr", "matched_fdr", "samples"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[3:7], float))


def _subset_row(method: str, size: _Size, rows: pd.DataFrame) -> SubsetRow:
    real, mock = rows[rows["kind"] == "subset"], rows[rows["kind"] == "mock"]
    measured = {name: real[name] for name in ("calls", "precision", "recall")}
    measured |= {name: mock[name] for name in ("mock_fdr", "matched_fdr")}
    figures = {name: _median(values) for name, values in measured.items()}
    figures |= {f"{name}_se": _number(values.sem()) for name, values in measured.items()}
    figures |= {"matched_fdr": _number(mock["matched_fdr"].mean()), "mock_calls": _median(mock["calls"])}
    about = {"draws": len(real), "mock": size.mock if len(mock) else None, "mock_draws": len(mock)}
    return SubsetRow.model_validate({"method": method, "replicates": size.replicates} | about | figures)


def _test_thinned(
    dataset: Dataset, plan: Plan, genes: pd.Series, threshold: float, task: tuple[float, int]
) -> _Outcome:
    fraction, number = task
    counts = prepare_counts(thin(dataset, fraction, np.random.default_rng([plan.settings.seed, number])), plan, SERIAL)
    (found,) = _test(counts.counts, plan.settings, threshold, [plan.design])
    # Bins that are built from the reads can lose whole genes.
    return replace(found, called=genes.isin(counts.counts.gene_ids[found.called]).to_numpy())


def _thin_reads(
    dataset: Dataset, plan: Plan, genes: pd.Series, full: _Outcome, threshold: float, runtime: Runtime
) -> tuple[list[DepthRow], list[_Outcome]]:
    """The table of depths, and the outcomes at half the reads."""
    tasks = [(fraction, number) for number, fraction in enumerate(np.repeat(FRACTIONS, THINNINGS).tolist())]
    found = runtime.distribute(partial(_test_thinned, dataset, plan, genes, threshold), tasks)
    by_fraction = {fraction: found[at * THINNINGS : (at + 1) * THINNINGS] for at, fraction in enumerate(FRACTIONS)}
    rows = []
    for fraction, outcomes in (by_fraction | {1.0: [full]}).items():
        scores = pd.DataFrame([outcome.against(full) for outcome in outcomes])
        medians = {name: _median(values) for name, values in scores.items()}
        rows.append(DepthRow.model_validate({"method": plan.settings.method, "fraction": fraction} | medians))
    return rows, by_fraction[0.5]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _median(values: pd.Series) -> float | None:
    return float(values.median()) if values.notna().any() else None


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
