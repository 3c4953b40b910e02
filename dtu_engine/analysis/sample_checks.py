"""Warnings of shallow, outlying and mislabelled samples. Each sample is named once for each kind of problem."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from dtu_engine.analysis.swaps import FEWEST_REPLICATES, is_outdone, swapped
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.errors import Note, in_words, listing
from dtu_engine.views.samples import (
    MAP_ROWS,
    highest,
    measured_usage,
    sample_distances,
    stable_expression,
    stable_usage,
)

FEWEST_ROWS = 100
"""A handful of genes says nothing about a whole sample."""
OUTLIER_RATIO = 1.8
"""A sample's distance to its nearest one, over that of the median sample."""
STRONG_OUTLIER_RATIO = 2.6
"""The same for the most expressed genes. With little counting noise there, a batch alone sets samples far apart."""
_MOST_NAMED = 5
_MOST_LANDMARKS = 250


def check_samples(
    counts: Counts,
    design: Design,
    size_factors: np.ndarray,
    of_usage: bool,
    noisy: Mapping[str, float],
    mislabelled: Mapping[str, str],
) -> list[Note]:
    """`noisy` and `mislabelled` are what `residual_checks` saw in a test of usage."""
    measures = {"gene expression": stable_expression((counts.gene_levels / size_factors).astype(np.float32))}
    if of_usage:
        measures["usage"] = stable_usage(measured_usage(counts)[1])
    adjusted = {name: _without_covariates(values, design) for name, values in measures.items()}
    distances = {name: _distances(values, design) for name, values in adjusted.items()}
    distant = {name: _distant(distances[name], values, design) for name, values in measures.items()}
    sizes = pd.Series(np.ones(len(counts.values)) @ counts.values, design.samples.index)
    depths = sizes / sizes.median()

    def deep(found: Mapping[str, float]) -> dict[str, float]:
        """In a small library, counting noise alone makes usage and strong genes distant."""
        return {sample: ratio for sample, ratio in found.items() if depths[sample] >= 0.5}

    rows = highest(measures["gene expression"].mean(axis=1), MAP_ROWS)
    strong = _distances(adjusted["gene expression"][rows], design)
    distant["gene expression"] |= deep(
        _distant(strong, measures["gene expression"][rows], design, STRONG_OUTLIER_RATIO)
    )
    if of_usage:  # `noisy` allows for depth, but can miss a sample whose oddity a donor's effect absorbs.
        distant["usage"] = deep(distant["usage"])
    outlying = design.samples.index.isin([*noisy, *(sample for found in distant.values() for sample in found)])
    swaps = _swaps(adjusted["gene expression"], distant["gene expression"], design)
    by_usage = _unless_outdone(_strays(distances.get("usage"), outlying, design), adjusted["gene expression"], design)
    strays = {"usage": by_usage, "the genes that change": mislabelled}
    if swaps:  # Wrong labels bend the groups that the other checks compare with, so those may only confirm them.
        strays = {name: {each: found[each] for each in found if each in swaps} for name, found in strays.items()}
        noisy = {sample: ratio for sample, ratio in noisy.items() if sample not in swaps}
    texts = [
        *_shallow(depths),
        *_outlier_texts(noisy, distant),
        *_label_texts({"gene expression": swaps, **strays}, design),
    ]
    return [Note(text=text, level="warning") for text in texts]


def _shallow(depths: pd.Series) -> list[str]:
    names = depths.index[depths < 1 / 5]
    text = f"{listing(names)}: less than a fifth of the typical sample's reads, so usage there is noisy."
    return [text] if len(names) else []


def _outlier_texts(noisy: Mapping[str, float], distant: Mapping[str, Mapping[str, float]]) -> list[str]:
    signs = defaultdict(list)
    for sample, ratio in noisy.items():
        signs[sample].append(f"its usage has {ratio:.0f} times the variance of a typical sample")
    for measure, found in distant.items():
        for sample, ratio in found.items():
            signs[sample].append(f"its {measure} is {ratio:.1f} times as far from the nearest sample as is usual")
    # Leaving out whatever differs most makes the rest look less variable than they are, and so adds false calls.
    remedy = "Exclude a sample only for a fault that you find, not for being different."
    if len(signs) > _MOST_NAMED:
        return [f"Samples {listing(signs, 12)} may be outliers. Check their quality and their labels. {remedy}"]
    return [
        f"Sample '{sample}' may be an outlier: {', and '.join(own)}. "
        f"Check its quality, its label and whether it was prepared apart. {remedy}"
        for sample, own in signs.items()
    ]


def _label_texts(strays: Mapping[str, Mapping[str, str]], design: Design) -> list[str]:
    """`strays` holds, by what was measured, the group that each stray sample resembles."""
    remedy = (
        "Check for swapped labels, or for a batch or a difference of sex that the design lacks. "
        "Change a label only if your records or the genotypes confirm it."
    )
    names = list(dict.fromkeys(sample for found in strays.values() for sample in found))
    if len(names) > _MOST_NAMED:
        return [f"Samples {listing(names, 12)} resemble another group than their own. {remedy}"]
    texts = []
    for sample in names:
        likeness = {measure: found[sample] for measure, found in strays.items() if sample in found}
        groups = " or ".join(f"'{group}'" for group in dict.fromkeys(likeness.values()))
        texts.append(
            f"'{sample}' is labelled '{design.sample_groups[sample]}' but resembles {groups} in "
            f"{in_words(list(likeness))}. {remedy}"
        )
    return texts


def _without_covariates(values: np.ndarray, design: Design) -> np.ndarray:
    """A sample may rightly resemble its donor or its batch."""
    if not design.covariates:
        return values
    group_means = design.least_squares.coefficients(values) @ design.group_rows.T
    return values - design.least_squares.project(values) + group_means[:, design.group_index]


def _swaps(values: np.ndarray, outliers: Mapping[str, float], design: Design) -> dict[str, str]:
    if len(values) < FEWEST_ROWS:
        return {}
    found = swapped(values, np.where(design.samples.index.isin(outliers), -1, design.group_index))
    return {design.samples.index[sample]: design.groups[group] for sample, group in sorted(found.items())}


def _unless_outdone(strays: dict[str, str], expression: np.ndarray, design: Design) -> dict[str, str]:
    """A batch, such as paired reads among single ones, can make a rightly labelled sample stray in usage."""
    if len(expression) < FEWEST_ROWS or len(strays) > _MOST_NAMED:
        return strays
    labels, kept = design.sample_groups, {}
    for sample, group in strays.items():
        pair = labels.isin([labels[sample], group]).to_numpy()
        second, moved = (labels[pair] == group).to_numpy(), labels.index[pair].isin(strays)
        emptied = len(set(second ^ moved)) < 2
        if not emptied and not is_outdone(expression[:, pair], second, moved):
            kept[sample] = group
    return kept


def _landmarks(design: Design) -> np.ndarray:
    """The samples that distances are measured to: all, or of a large group as many as stand for it, evenly chosen."""
    step = -(-np.bincount(design.group_index) // _MOST_LANDMARKS)[design.group_index]
    return np.flatnonzero(pd.Series(design.group_index).groupby(design.group_index).cumcount() % step == 0)


def _distances(values: np.ndarray, design: Design) -> np.ndarray | None:
    return _to_landmarks(values, design) if len(values) >= FEWEST_ROWS else None


def _to_landmarks(values: np.ndarray, design: Design) -> np.ndarray:
    """Samples by `_landmarks`; NaN from a sample to itself."""
    landmarks = _landmarks(design)
    distances = sample_distances(values, landmarks)
    distances[landmarks, np.arange(len(landmarks))] = np.nan
    return distances


def isolation(values: np.ndarray, design: Design) -> np.ndarray:
    """Each sample's distance to the nearest other one, of any group, over that of the median sample."""
    nearest = np.nanmin(_to_landmarks(_without_covariates(values, design), design), axis=1)
    return nearest / max(np.median(nearest), 1e-9)


def _distant(
    distances: np.ndarray | None, values: np.ndarray, design: Design, ratio: float = OUTLIER_RATIO
) -> dict[str, float]:
    """The samples that are unlike every other, each with its distance to the nearest as a multiple of the usual."""
    if distances is None or len(distances) < 5:
        return {}
    nearest = np.nanmin(distances, axis=1)
    usual = np.median(nearest)
    far = (nearest > ratio * usual) & (usual > 1e-3)  # Among copies, any distance would stand out.
    if far.any() and design.covariates:
        # Removing a donor's effect passes half of one sample's oddity to its partner, so plain distances must agree.
        plain = np.nanmin(_to_landmarks(values, design), axis=1)
        far &= plain > 1.3 * np.median(plain)
    return dict(zip(design.samples.index[far], nearest[far] / usual, strict=True))


def _strays(distances: np.ndarray | None, outlying: np.ndarray, design: Design) -> dict[str, str]:
    """The samples that lie clearly closer to another group than to their own, each with that group."""
    if distances is None or design.smallest_group < FEWEST_REPLICATES:
        return {}
    # An outlier does not stand for its group: the others would all seem far from home.
    landmarks = _landmarks(design)
    to_others = pd.DataFrame(np.where(outlying[landmarks, None], np.nan, distances.T))
    to_group = to_others.groupby(design.group_index[landmarks]).median().to_numpy().T
    own = to_group[design.members > 0]
    strays = np.flatnonzero(to_group.min(axis=1) < 0.75 * own)
    return {design.samples.index[sample]: design.groups[to_group[sample].argmin()] for sample in strays}
