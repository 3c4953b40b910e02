"""What is measured on a lineup: agreement, each gene's calls, and the recovery of validated genes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dtu_engine.comparison.lineup import Lineup
from dtu_engine.comparison.names import find_genes
from dtu_engine.comparison.options import Agreement, Comparing, Intersection, Recovery, RecoveryRow, ResultRow
from dtu_engine.errors import Note, counted
from dtu_engine.reliability.agreement import shared_top, top_size, usual_top

_MOST_INTERSECTIONS = 1000
_FEWEST_TOP = 10
"""The overlap of fewer genes than this says nothing."""


def agreement(lineup: Lineup, options: Comparing) -> Agreement:
    rankings, calls = lineup.rankings(), lineup.matrix("q_value") <= options.threshold
    top = usual_top(rankings, options.top)
    sizes = {name: min(top, top_size(len(ranking), options.top)) for name, ranking in rankings.items()}
    tops = [[min(first, second) for second in sizes.values()] for first in sizes.values()]
    overlap = [
        [
            shared_top(first, second, size) if size >= min(top, _FEWEST_TOP) else None
            for second, size in zip(rankings.values(), own, strict=True)
        ]
        for first, own in zip(rankings.values(), tops, strict=True)
    ]
    alone = calls[calls.sum(axis=1) == 1].sum()
    rows, notes = [], list(lineup.notes)
    for member in lineup.members:
        ranking, called = rankings[member.name], int(calls[member.name].sum())
        types = member.genes.loc[ranking[: sizes[member.name]], "event_type"]
        rows.append(
            ResultRow(
                result=member.name,
                tested=len(ranking),
                called=called if member.genes["q_value"].notna().any() else None,
                called_alone=alone[member.name],
                event_types=types[types != ""].value_counts().to_dict(),
                **member.cost.model_dump(),
            )
        )
        if len(ranking) and (size := sizes[member.name]) < top:
            what = f"its overlaps are those of the top {size:,}" if size >= _FEWEST_TOP else "it has no overlaps"
            notes.append(Note(text=f"'{member.name}' ranks only {counted(len(ranking), 'gene')}, so {what}."))
        if called == len(ranking) > 20 and options.threshold < 1:
            text = f"'{member.name}' calls every gene it has. If it lists only its hits, the rest count as not tested."
            notes.append(Note(text=text))
    spearman = lineup.matrix("rank").corr("spearman", min_periods=3)
    return Agreement(
        threshold=options.threshold,
        top=top,
        results=rows,
        tops=tops,
        overlap=overlap,
        rank_agreement=spearman.astype(object).where(spearman.notna(), None).to_numpy().tolist(),
        intersections=_intersections(calls),
        notes=notes,
    )


def _intersections(calls: pd.DataFrame) -> list[Intersection]:
    patterns, sizes = np.unique(calls[calls.any(axis=1)].to_numpy(bool), axis=0, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_INTERSECTIONS]
    return [Intersection(results=list(calls.columns[patterns[at]]), genes=sizes[at]) for at in largest]


def consensus(lineup: Lineup, threshold: float) -> pd.DataFrame:
    """A row per gene, indexed as in the lineup: those that most results call come first, then by mean rank.

    Each result has the columns `NAME:call`, `NAME:q_value` and `NAME:rank`.
    """
    q, ranks = lineup.matrix("q_value"), lineup.matrix("rank")
    columns = {"called_by": (q <= threshold).sum(axis=1), "tested_by": ranks.notna().sum(axis=1)}
    columns["mean_rank"] = ranks.mean(axis=1)
    words = pd.array(["called", "not called", "ranked only", "not tested"], dtype="str")
    for name in lineup.names:
        call = np.select([q[name] <= threshold, q[name].notna(), ranks[name].notna()], [0, 1, 2], 3)
        columns |= {f"{name}:call": words.take(call), f"{name}:q_value": q[name]}
        columns[f"{name}:rank"] = ranks[name].astype("Int64")
    table = lineup.genes.join(pd.DataFrame(columns))
    return table.sort_values(["called_by", "mean_rank", "gene_id"], ascending=[False, True, True])


def recovery(lineup: Lineup, names: Sequence[str], threshold: float) -> Recovery:
    """How many of some validated genes each result calls. A gene that is named twice counts once."""
    asked = pd.Series(list(dict.fromkeys(names)), dtype="str")
    found = find_genes(asked, lineup.genes)
    rows, missing = pd.unique(found[found >= 0]), asked[found < 0].tolist()
    calls, tested, total = (
        lineup.matrix("q_value") <= threshold,
        lineup.matrix("rank").notna(),
        len(rows) + len(missing),
    )
    results = [
        RecoveryRow(
            result=name,
            validated=total,
            tested=(among := tested[name].iloc[rows].sum()),
            recovered=(recovered := calls[name].iloc[rows].sum()),
            share=recovered / max(total, 1),
            called=calls[name].sum(),
            by_chance=among * calls[name].sum() / max(tested[name].sum(), 1),
        )
        for name in lineup.names
    ]
    return Recovery(results=results, genes=lineup.genes["gene_id"].iloc[rows].tolist(), not_found=missing)
