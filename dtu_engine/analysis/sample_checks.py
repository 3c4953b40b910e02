"""Warnings of shallow, outlying and mislabelled samples. Each sample is named once for each kind of problem."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from dtu_engine.analysis.swaps import FEWEST_REPLICATES, swapped
from dtu_engine.counts import Counts
from dtu_engine.design.model import Design
from dtu_engine.errors import Note, in_words, listing
from dtu_engine.views.samples import measured_usage, sample_distances, stable_expression, stable_usage

FEWEST_ROWS = 100
"""A handful of genes says nothing about a whole sample."""
OUTLIER_RATIO = 1.8
"""A sample's distance to its nearest one, over that of the median sample."""
_MOST_NAMED = 5
_MOST_LANDMARKS = 250


def check_samples(
    counts: Counts,
    design: Design,
    size_factors: np.ndarray,
    of_usage: bool,
    noisy: Mapping[str, float],
    defectors: Mapping[str, str],
) -> list[Note]:
    """`noisy` and `defectors` are what `stats.diagnostics` saw in a test of usage."""
    measures = {"gene expression": stable_expression((counts.gene_levels / size_factors).astype(np.float32))}
    if of_usage:
        measures["usage"] = stable_usage(measured_usage(counts)[1])
    adjusted = {name: _without_covariates(values, design) for name, values in measures.items()}
    distances = {name: _distances(values, design) for name, values in adjusted.items()}
    distant = {name: _distant(distances[name], values, design) for name, values in measures.items()}
    sizes = pd.Series(np.ones(len(counts.values)) @ counts.values, design.samples.index)
    depths = sizes / sizes.median()
    if of_usage:
        # In a small library counting noise alone makes usage distant. `noisy` allows for that, but can miss a sample
        # whose oddity a donor's effect absorbs.
        distant["usage"] = {sample: ratio for sample, ratio in distant["usage"].items() if depths[sample] >= 0.5}
    outlying = design.samples.index.isin([*noisy, *(sample for found in distant.values() for sample in found)])
    swaps = _swaps(adjusted["gene expression"], distant["gene expression"], design)
    strays = {"usage": _strays(distances.get("usage"), outlying, design), "the genes that change": defectors}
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
    if len(signs) > _MOST_NAMED:
        return [f"Samples {listing(signs, 12)} may be outliers. Check their quality and their labels."]
    return [
        f"Sample '{sample}' may be an outlier: {', and '.join(own)}. "
        "Check its quality and its label, and compare with a run that excludes it."
        for sample, own in signs.items()
    ]


def _label_texts(strays: Mapping[str, Mapping[str, str]], design: Design) -> list[str]:
    """`strays` holds, by what was measured, the group that each stray sample resembles."""
    remedy = "Check for swapped labels, or for a batch that the design lacks."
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


def _landmarks(design: Design) -> np.ndarray:
    """The samples that distances are measured to: all, or of a large group as many as stand for it, evenly chosen."""
    step = -(-np.bincount(design.group_index) // _MOST_LANDMARKS)[design.group_index]
    return np.flatnonzero(pd.Series(design.group_index).groupby(design.group_index).cumcount() % step == 0)


def _distances(values: np.ndarray, design: Design) -> np.ndarray | None:
    """Samples by `_landmarks`; NaN from a sample to itself."""
    if len(values) < FEWEST_ROWS:
        return None
    landmarks = _landmarks(design)
    distances = sample_distances(values, landmarks)
    distances[landmarks, np.arange(len(landmarks))] = np.nan
    return distances


def _distant(distances: np.ndarray | None, values: np.ndarray, design: Design) -> dict[str, float]:
    """The samples that are unlike every other, each with its distance to the nearest as a multiple of the usual."""
    if distances is None or len(distances) < 5:
        return {}
    nearest = np.nanmin(distances, axis=1)
    usual = np.median(nearest)
    far = (nearest > OUTLIER_RATIO * usual) & (usual > 1e-3)  # Among copies, any distance would stand out.
    if far.any() and design.covariates:
        # Removing a donor's effect passes half of one sample's oddity to its partner, so plain distances must agree.
        plain = np.nanmin(_distances(values, design), axis=1)  # type: ignore[arg-type]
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
