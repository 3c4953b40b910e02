"""Finding from the counts the samples that are no independent replicates: lanes, copies, and unnamed donors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from dtu_engine.counts import Counts
from dtu_engine.design.covariates import DONOR_WORDS, RUN_WORDS, is_named_like
from dtu_engine.design.donors import centred, level_codes, lies_within
from dtu_engine.design.doubts import unused_factors
from dtu_engine.design.elimination import independent_columns
from dtu_engine.design.model import Design
from dtu_engine.design.terms import Term, columns_of

FEWEST_GENES = 20
MOST_GENES = 1000
MOST_SAMPLES = 3000
"""Beyond this a study is one of single cells, or so large that a few repeated libraries change nothing."""
FEWEST_READS = 20
TYPICAL_READS = 500
"""Genes near this depth show biological variation well, and not yet the small differences between lanes."""

COPY_DISTANCE = 0.05
LANE_DISTANCE = 2.0
"""Squared distances between two samples, as multiples of what counting alone gives."""
FAR_CLOSER = 3.0
"""Lanes of a library are at least this many times closer to each other than to any other sample."""
AS_CLOSE = 1.15

ALIKE = 1.5
ALIKE_IF_DONOR = 1.15
"""The variance between the levels of a column over that within, from which they count as alike."""
CLEAR_Z = 4.0
MOST_LEVELS = 100
"""Of a column outside the design that is allowed for in that comparison."""


@dataclass(frozen=True)
class Related:
    libraries: list[list[str]]
    """Sets of samples that differ by no more than counting noise, and far less than the others do."""
    copies: list[list[str]]
    """Those of the sets whose counts are the same."""


class Measures(NamedTuple):
    """What samples are compared by, as well-covered genes by samples."""

    levels: np.ndarray
    """Reads whose counting noise is Poisson's."""
    usage: tuple[np.ndarray, np.ndarray] | None
    """The count and the total of one feature of each gene; None if too few genes show usage."""

    def response(self) -> np.ndarray:
        """Usage or, where there is too little of it, expression."""
        return np.log(self.levels / self.levels.sum(axis=0) + 1e-9) if self.usage is None else _angles(*self.usage)


def technical_replicates(measures: Measures, design: Design) -> Related:
    levels, usage = measures
    if len(levels) < FEWEST_GENES or not 2 < len(design.samples) <= MOST_SAMPLES:
        return Related([], [])
    distances = [_level_distances(levels), *([] if usage is None else [_usage_distances(*usage)])]
    copied = np.all([distance <= COPY_DISTANCE for distance in distances], axis=0)
    close = (distances[0] <= LANE_DISTANCE) & _same_in_design(design)
    sets = [np.flatnonzero(own) for own in np.unique(copied[copied.sum(axis=1) > 1], axis=0)]
    copies = [design.samples.index[own].tolist() for own in sets]
    lanes = [own for distance in distances for own in _tight_sets(distance, close, design.group_index)]
    linked = copied.copy()
    for own in lanes:
        linked[np.ix_(own, own)] = True
    return Related([design.samples.index[own].tolist() for own in _components(linked)], copies)


def measure(counts: Counts) -> Measures:
    reads = counts.layers.get("reads", counts.values)
    if counts.kind == "transcript" or counts.shared_reads is False:
        levels = counts.sum_by_gene(reads)
    else:  # A fragment may count in several of a gene's features.
        levels = reads[counts.best_in_gene(counts.feature_sums)]
    depth = np.median(levels, axis=1)
    genes = np.argsort(np.abs(np.log((depth + 1) / TYPICAL_READS)), kind="stable")[:MOST_GENES]
    genes = genes[depth[genes] >= FEWEST_READS]
    sums = counts.feature_sums
    totals = (
        counts.layers["total"].sum(axis=1) if "total" in counts.layers else counts.sum_by_gene(sums)[counts.gene_index]
    )
    balance = np.minimum(sums, totals - sums) / len(counts.samples)
    rows = counts.best_in_gene(balance)[genes]
    rows = rows[balance[rows] >= FEWEST_READS / 2]
    return Measures(levels[genes], (counts.values[rows], counts.totals(rows)) if len(rows) >= FEWEST_GENES else None)


def _squared_differences(values: np.ndarray) -> np.ndarray:
    """Samples by samples, as a mean over the rows."""
    products = values.T @ values / len(values)
    return np.maximum(np.add.outer(np.diag(products), np.diag(products)) - 2 * products, 0)


def _level_distances(reads: np.ndarray) -> np.ndarray:
    """The root of a Poisson count has the variance 1/4."""
    sizes = reads.sum(axis=0) + 1
    return _squared_differences(np.sqrt(reads / sizes)) / np.add.outer(0.25 / sizes, 0.25 / sizes)


def _angles(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Usage on the scale on which its counting variance is 1 / total. Without reads, the other samples' mean."""
    mean = values.sum(axis=1, keepdims=True) / totals.sum(axis=1, keepdims=True)
    return 2 * np.arcsin(np.sqrt(((values + 0.5 * mean) / (totals + 0.5)).clip(0, 1)))


def _usage_distances(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    depth = totals.mean(axis=1, keepdims=True)
    noise = (depth / (totals + 0.5)).mean(axis=0)
    return _squared_differences(_angles(values, totals) * np.sqrt(depth)) / np.add.outer(noise, noise)


def _same_in_design(design: Design) -> np.ndarray:
    """Samples by samples. Two that the sheet tells apart by more than their lane or run are not one library."""
    names = [name for name in columns_of(design.terms) if not is_named_like(name, RUN_WORDS)]
    codes = level_codes(design.samples, tuple(dict.fromkeys([*names, *design.grouping.columns])))
    same = codes[:, None] == codes
    return np.zeros_like(same) if _compares_donors(design) else same


def _compares_donors(design: Design) -> bool:
    """Then each donor counts once, however its own samples are related."""
    return all(contrast.replication in ("between donors", "between sets") for contrast in design.contrasts)


def _tight_sets(distance: np.ndarray, close: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """Sets whose samples are far closer to each other than to any other sample, in a study whose replicates are not.

    A whole group of close samples is no such set: those are clean replicates, and they show that close is usual.
    """
    apart = distance + np.diag(np.full(len(distance), np.inf))
    nearest = np.maximum(apart.min(axis=1), 1)
    near = close & (distance <= np.sqrt(FAR_CLOSER) * np.minimum.outer(nearest, nearest))
    tight, clean = [], False
    for own in _components(near):
        inside = np.isin(np.arange(len(groups)), own)
        width = max(float(np.median(apart[np.ix_(own, own)].min(axis=1))), 1)
        if inside[groups == groups[own[0]]].all():
            clean = True
        elif distance[np.ix_(inside, ~inside)].min() >= FAR_CLOSER * width:
            tight.append(own)
    if len(tight) < 2:
        return [] if clean else tight
    # Several sets show how close this study's lanes are, and so reveal those of libraries that are much alike.
    usual = max(float(apart[np.ix_(own, own)].min(axis=1).max()) for own in tight)
    return tight + _components(close & (distance <= AS_CLOSE * usual))


def _components(linked: np.ndarray) -> list[np.ndarray]:
    """The sets of two or more samples that are joined by links, in the order of the sheet."""
    if linked.sum() == linked.trace():
        return []
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(linked, directed=False)[1]
    return [own for label in pd.unique(labels) if len(own := np.flatnonzero(labels == label)) > 1]


def unnamed_donors(measures: Measures, design: Design) -> tuple[Term, float] | None:
    """A column outside the design that lies within what is compared and makes its samples alike, and by what factor."""
    candidates = _nested_columns(design)
    if not candidates or len(response := measures.response()) < FEWEST_GENES:
        return None
    found = {}
    for term in candidates:
        fixed = np.hstack([design.matrix, *(pd.get_dummies(design.samples[name]).to_numpy(float) for name in term[1:])])
        ratio, z = _likeness(response.T, fixed, level_codes(design.samples, term), design)
        if z >= CLEAR_Z and ratio >= (ALIKE_IF_DONOR if is_named_like(term[-1], DONOR_WORDS) else ALIKE):
            found[term] = ratio
    return max(found.items(), key=lambda item: item[1], default=None)


def alike_within_groups(measures: Measures, design: Design) -> dict[str, float]:
    """The columns compared within donors in whose groups a donor's samples are clearly alike, and by what factor.

    Biopsies of a tumour are, and so are the cell types of a donor who responds to a drug in their own way.
    """
    compared: list[str] = []
    for contrast in (each for each in design.contrasts if each.replication == "within donors" and not each.curve):
        columns = design.focused(contrast).grouping.columns
        # Of several columns, the first is compared at one level of the others; without a reference, they interact.
        compared += columns[:1] if len(columns) == 1 or contrast.reference is not None else []
    found = {}
    for name in dict.fromkeys(compared):
        sets = level_codes(design.samples, (name, str(design.donor_column)))
        if sets.max() + 1 < len(sets) and len(response := measures.response()) >= FEWEST_GENES:
            ratio, z = _likeness(response.T, design.matrix, sets, design)
            if z >= CLEAR_Z and ratio >= ALIKE_IF_DONOR:
                found[name] = ratio
    return found


def _nested_columns(design: Design) -> list[Term]:
    """Unused columns with one value of something tested in each level; or donors numbered anew in each group."""
    compared = [design.focused(contrast).grouping.columns for contrast in design.contrasts]
    curves = [(contrast.curve.column,) for contrast in design.contrasts if contrast.curve]
    tested = [level_codes(design.samples, (name,)) for name in columns_of([*compared, *curves])]
    nested: list[Term] = []
    for name in unused_factors(design):
        codes = level_codes(design.samples, (name,))
        if _compares_donors(design) and lies_within(codes, level_codes(design.samples, (str(design.donor_column),))):
            continue
        if any(lies_within(codes, own) for own in tested):
            nested.append((name,))
        elif is_named_like(name, DONOR_WORDS) and len(design.grouping.columns) == 1:
            nested.append((*design.grouping.columns, name))
    return nested


def _likeness(response: np.ndarray, fixed: np.ndarray, codes: np.ndarray, design: Design) -> tuple[float, float]:
    """The clearest `_variance_ratio`, also beyond the columns that the design leaves out.

    A donor's tissues or cell types can differ so much that they hide how alike its samples are.
    """
    unused = [level_codes(design.samples, (name,)) for name in unused_factors(design)]
    crossed = [own for own in unused if not lies_within(own, codes) and not lies_within(codes, own)]
    columns = [pd.get_dummies(own).to_numpy(float) for own in crossed if own.max() < MOST_LEVELS]
    choices = [[], *([own] for own in columns), *([columns] if len(columns) > 1 else [])]
    ratios = (_variance_ratio(response, np.hstack([fixed, *more]), codes) for more in choices)
    return max(ratios, key=lambda found: (found[1] >= CLEAR_Z, found[0]))


def _variance_ratio(response: np.ndarray, fixed: np.ndarray, codes: np.ndarray) -> tuple[float, float]:
    """The median F ratio of the levels beyond the fixed columns, over its null median, and the z of a sign test."""

    def squares(values: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, int]:
        basis = np.linalg.qr(matrix[:, independent_columns(matrix)])[0]
        return ((values - basis @ (basis.T @ values)) ** 2).sum(axis=0), len(values) - basis.shape[1]

    total, total_df = squares(response, fixed)
    within, within_df = squares(centred(response, codes), centred(fixed, codes))
    within_df -= codes.max() + 1
    if not 0 < within_df < total_df:
        return 1.0, 0.0
    f = (total - within) / (total_df - within_df) / (within / within_df + 1e-300)
    ratios = f / special.fdtri(total_df - within_df, within_df, 0.5)
    return float(np.median(ratios)), float((2 * np.mean(ratios > 1) - 1) * np.sqrt(len(ratios)))
