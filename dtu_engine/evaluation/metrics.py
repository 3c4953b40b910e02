"""FDR, TPR and their kin. A gene is called if its q-value is at most the threshold; an untested gene is not called."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, listing
from dtu_engine.evaluation.against_truth import Evaluation
from dtu_engine.evaluation.options import OVERALL, Scoring
from dtu_engine.evaluation.truth import Truth
from dtu_engine.io.tsv import write_tsv

Outcome = Literal["false_positives", "false_negatives", "true_positives"]

SUMMARY_COLUMNS = {
    "method": "The results that were scored.",
    "stratum": "`overall`, or `COLUMN:VALUE` for the genes with that value in the truth table.",
    "threshold": "The q-value cut-off.",
    "fdr": "False calls among all calls; 0 without calls.",
    "tpr": "The share of true changes that were called.",
    "fpr": "The share of unchanged genes that were called.",
    "type1_error": "The share of unchanged genes with a p-value at most the threshold, among those that have one.",
    "auc": "The area under the ROC curve. It does not depend on the threshold.",
    "called": "The number of calls.",
    "tp": "True positives.",
    "fp": "False positives.",
    "fn": "False negatives, untested genes included.",
    "tn": "True negatives, untested genes included.",
    "tested": "The genes that the method gave a result.",
}

CURVE_COLUMNS = ["method", "stratum", "called", "tp", "fp", "fdr", "tpr", "fpr", "q_value"]
TABLES = ("summary.tsv", "curves.tsv", "overlap.tsv", "icobra-truth.txt", "icobra-results.txt")


def strata(truth: Truth, splits: Sequence[str]) -> dict[str, np.ndarray]:
    """Masks by stratum name, the whole set first."""
    parts = {f"{split}:{level}": mask for split in splits for level, mask in truth.strata(split).items()}
    return {OVERALL: np.ones(len(truth.status), bool)} | parts


def _cases(
    evaluation: Evaluation, splits: Sequence[str], shared_only: bool
) -> Iterator[tuple[dict[str, Any], np.ndarray, dict[str, np.ndarray]]]:
    """For each method and stratum: their names, and the status and the results of the genes that count."""
    status, masks = evaluation.truth.status.to_numpy(), strata(evaluation.truth, splits)
    for method, table in evaluation.results.items():
        columns = {name: table[name].to_numpy() for name in ("p_value", "q_value", "rank")}
        for stratum, mask in masks.items():
            rows = mask & ~np.isnan(columns["rank"]) if shared_only else mask
            yield {"method": method, "stratum": stratum}, status[rows], {k: v[rows] for k, v in columns.items()}


def _ratio(part: Any, whole: float) -> Any:
    return part / whole if whole else part * np.nan


def summary(
    evaluation: Evaluation, splits: Sequence[str], thresholds: Sequence[float], shared_only: bool = False
) -> pd.DataFrame:
    """A row per method, stratum and threshold, with `SUMMARY_COLUMNS`."""
    only_scores = {name for name, table in evaluation.results.items() if _has_only_scores(table)}
    rows = []
    for names, status, found in _cases(evaluation, splits, shared_only):
        changed, unchanged = status.sum(), (~status).sum()
        null_p = found["p_value"][~status & ~np.isnan(found["p_value"])]
        shared = names | {"auc": _auc(status, found["rank"]), "tested": (~np.isnan(found["rank"])).sum()}
        for threshold in thresholds:
            rows.append(shared | {"threshold": threshold})
            if names["method"] not in only_scores:
                called = found["q_value"] <= threshold
                tp, fp = (called & status).sum(), (called & ~status).sum()
                rows[-1] |= {"called": tp + fp, "tp": tp, "fp": fp, "fn": changed - tp, "tn": unchanged - fp}
                rows[-1] |= {"fdr": fp / max(tp + fp, 1), "tpr": _ratio(tp, changed), "fpr": _ratio(fp, unchanged)}
                rows[-1]["type1_error"] = _ratio((null_p <= threshold).sum(), len(null_p))
    counts = dict.fromkeys(("called", "tp", "fp", "fn", "tn", "tested"), "Int64")
    return pd.DataFrame(rows, columns=[*SUMMARY_COLUMNS]).astype(counts)


def exceeds_clearly(scores: pd.DataFrame) -> pd.Series:
    """For rows of a summary: whether so many calls are false that a method at its threshold would give as many less
    than once in 20 times (one-sided binomial test)."""
    from scipy.special import bdtrc

    false, called = (scores[name].fillna(0).to_numpy(int) for name in ("fp", "called"))
    return pd.Series(bdtrc(false - 1, called, scores["threshold"].to_numpy()) < 0.05, scores.index)


def _has_only_scores(table: pd.DataFrame) -> bool:
    return bool(table["q_value"].isna().all() and table["score"].notna().any())


def _steps(status: np.ndarray, rank: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Down the ranking, with ties in one step: the true and the false calls so far, and each step's last gene."""
    order = np.argsort(rank)[: np.count_nonzero(~np.isnan(rank))]
    ends = np.flatnonzero(np.diff(rank[order], append=np.inf))
    true_calls = np.cumsum(status[order])[ends]
    return true_calls, ends + 1 - true_calls, order[ends]


def _auc(status: np.ndarray, rank: np.ndarray) -> float:
    """The chance that a changed gene ranks above an unchanged one. Ties count half; untested genes tie for last."""
    changed, unchanged = status.sum(), (~status).sum()
    tp, fp, _ = _steps(status, rank)
    return _ratio(np.trapezoid(np.r_[0, tp, changed], np.r_[0, fp, unchanged]), changed * unchanged)


def curves(
    evaluation: Evaluation, splits: Sequence[str], shared_only: bool = False, most_points: int | None = None
) -> pd.DataFrame:
    """A row per method, stratum and possible cut-off: the FDR-TPR, ROC and false-discovery curves.

    `most_points` thins each curve, less so near the top of the ranking.
    """
    parts = []
    for names, status, found in _cases(evaluation, splits, shared_only):
        tp, fp, last = _steps(status, found["rank"])
        if most_points and len(tp) > most_points:
            kept = np.unique(np.rint(np.linspace(0, 1, most_points) ** 3 * (len(tp) - 1)).astype(int))
            tp, fp, last = tp[kept], fp[kept], last[kept]
        rates = {"fdr": fp / (tp + fp), "tpr": _ratio(tp, status.sum()), "fpr": _ratio(fp, (~status).sum())}
        parts.append(
            pd.DataFrame(names | rates | {"called": tp + fp, "tp": tp, "fp": fp, "q_value": found["q_value"][last]})
        )
    return pd.concat(parts, ignore_index=True)[CURVE_COLUMNS]


def overlap(evaluation: Evaluation, threshold: float) -> pd.DataFrame:
    """For each pair of methods, the genes that both call, how many of those are false, and the Jaccard index."""
    names = list(evaluation.results)
    calls = np.array([table["q_value"] <= threshold for table in evaluation.results.values()], dtype=np.float32)
    both = (calls @ calls.T).astype(int)
    false = (calls * ~evaluation.truth.status.to_numpy() @ calls.T).astype(int)
    either = np.add.outer(both.diagonal(), both.diagonal()) - both
    jaccard = np.divide(both, either, np.full(both.shape, np.nan), where=either > 0)
    pairs = {"method": np.repeat(names, len(names)), "other": names * len(names), "threshold": threshold}
    return pd.DataFrame(pairs | {"both": both.ravel(), "both_false": false.ravel(), "jaccard": jaccard.ravel()})


def genes_with(
    evaluation: Evaluation, outcome: Outcome, method: str, threshold: float, stratum: str, shared_only: bool = False
) -> pd.DataFrame:
    """The genes behind one count of the summary, most significant first, with their columns of the truth table."""
    truth, table = evaluation.truth, evaluation.select([method]).results[method]
    masks = strata(truth, [split for split in truth.splits if stratum.startswith(f"{split}:")])
    if stratum not in masks:
        raise InputError(f"There is no stratum '{stratum}'. Choose from {listing(masks, 20)}.")
    called = table["q_value"] <= threshold
    rows = (
        masks[stratum] & (called != (outcome == "false_negatives")) & (truth.status != (outcome == "false_positives"))
    )
    if shared_only:
        rows &= table["rank"].notna()
    called_by = sum(other["q_value"] <= threshold for other in evaluation.results.values())
    genes = table[["p_value", "q_value"]].assign(called_by=called_by)
    genes = genes.join(truth.columns.drop(columns=["id", *genes], errors="ignore"))
    return genes[rows].iloc[np.argsort(table["rank"][rows].to_numpy(), kind="stable")].reset_index(names="id")


def write_tables(evaluation: Evaluation, scoring: Scoring, folder: Path) -> pd.DataFrame:
    """Write `TABLES` and return the summary. Only the curves of the whole set have every cut-off."""
    splits, shared_only = scoring.stratify or evaluation.truth.usual_splits, scoring.shared_only
    scores = summary(evaluation, splits, scoring.thresholds, shared_only)
    thinned = curves(evaluation, splits, shared_only, most_points=200)
    full = pd.concat([curves(evaluation, [], shared_only), thinned[thinned["stratum"] != OVERALL]])
    overlaps = pd.concat([overlap(evaluation, threshold) for threshold in scoring.thresholds])
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in zip(TABLES, [scores, full, overlaps, *evaluation.icobra_tables()], strict=True):
        write_tsv(table, folder / name)
    return scores
