"""Running one calculation in each stratum of a design: on the samples, or on one value for each donor."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from dtu_engine.counts import LENGTH_LAYERS, Counts
from dtu_engine.design.donors import centred, level_codes
from dtu_engine.design.model import Design, DonorMeans, Stratum
from dtu_engine.stats.normalisation import has_library_sizes, median_of_ratios

T = TypeVar("T")

AMPLE_READS = 100
"""From about this depth on, a gene's usage varies more between samples than by counting, so all samples count alike."""
_TYPICAL_ROWS = 2000


class DonorCounts(NamedTuple):
    summed: Counts
    """A column for each donor: its samples added up, as they would be at the study's mix of times or treatments."""
    for_test: Counts
    """The same, less any `_excess_effect`."""


class Strata:
    """Counts in each stratum of a design. The donors' values are worked out once, for the test and the effect sizes."""

    def __init__(self, counts: Counts, design: Design, of_usage: bool) -> None:
        self.counts, self.design, self.of_usage = counts, design, of_usage
        self._strata = design.strata or (Stratum(design, tuple(range(len(design.contrasts)))),)
        self._donors: dict[Stratum, DonorCounts] = {}

    def __len__(self) -> int:
        return len(self._strata)

    def each(
        self, compute: Callable[[Counts, Design], list[T]], join: Callable[[list[T]], T], for_test: bool = True
    ) -> list[T]:
        """One outcome a contrast. `compute` gives those of a stratum, and `join` makes one of a contrast's parts."""
        parts: list[list[T]] = [[] for _ in self.design.contrasts]
        for stratum in self._strata:
            outcomes = compute(self._counts_in(stratum, for_test), stratum.design)
            for position, outcome in zip(stratum.answers, outcomes, strict=True):
                parts[position].append(outcome)
        return [own[0] if len(own) == 1 else join(own) for own in parts]

    def _counts_in(self, stratum: Stratum, for_test: bool) -> Counts:
        if stratum.means is None:
            return self.counts
        if stratum not in self._donors:
            self._donors[stratum] = donor_counts(self.counts, self.design, stratum, self.of_usage)
        return self._donors[stratum].for_test if for_test else self._donors[stratum].summed


def donor_counts(counts: Counts, design: Design, stratum: Stratum, of_usage: bool) -> DonorCounts:
    means, donors = stratum.means, level_codes(design.samples, (str(design.donor_column),))
    assert means is not None
    departures = _usage_departures(counts, donors) if of_usage else centred(_log_levels(counts.values).T, donors).T
    shift = departures @ means.solver.T @ means.imbalance.T
    if of_usage:
        weighted = _weighted(counts, means)
        summed = weighted.added_up(means.members)
        totals = summed.totals()
        shifted = replace(counts, values=weighted.values - shift * weighted.totals(), layers={})
        response = shifted.added_up(means.members).values / np.maximum(totals, 1e-300)
    else:
        summed = replace(counts, values=counts.values * np.exp(-shift)).added_up(means.members)
        response = _log_levels(summed.values)

    def without(excess: np.ndarray | float) -> Counts:
        if of_usage:
            return _with_values(summed, (response - excess).clip(0, 1) * totals)
        return replace(summed, values=summed.values * np.exp(-excess))

    whole = without(0.0)
    if not stratum.design.contrasts[0].inflation:
        return DonorCounts(whole, whole)
    depth = counts.feature_sums / len(donors)
    return DonorCounts(whole, without(_excess_effect(response, departures - shift, depth, design, stratum)))


def _usage_departures(counts: Counts, donors: np.ndarray) -> np.ndarray:
    """Each sample's usage less its donor's; zero where it has no reads."""
    members = {
        str(donor): [counts.samples[at] for at in np.flatnonzero(donors == donor)] for donor in np.unique(donors)
    }
    pooled = np.nan_to_num(replace(counts, layers=_totals_only(counts)).added_up(members).usage())
    totals = counts.totals()
    return (counts.values - pooled[:, donors] * totals) / (totals + 1)


def _totals_only(counts: Counts) -> dict:
    return {name: layer for name, layer in counts.layers.items() if name == "total"}


def _log_levels(values: np.ndarray) -> np.ndarray:
    return np.log(values / (median_of_ratios(values) if has_library_sizes(values) else 1) + 0.5)


def _weighted(counts: Counts, means: DonorMeans) -> Counts:
    """Rescaled so that a deep sample does not outweigh its donor's others, and their sum has Poisson variance."""
    position = {sample: at for at, sample in enumerate(counts.samples)}
    totals = counts.totals()
    scale = 1 / (totals + AMPLE_READS)
    for members in means.members.values():
        own = [position[sample] for sample in members]
        weights = scale[:, own] * totals[:, own]
        scale[:, own] *= (weights.sum(axis=1) / ((weights * scale[:, own]).sum(axis=1) + 1e-300))[:, None]
    powers = {name: 2 if name == "variance" else 0 if name in LENGTH_LAYERS else 1 for name in counts.layers}
    layers = {name: layer * scale ** powers[name] for name, layer in counts.layers.items()}
    return replace(counts, values=counts.values * scale, layers=layers)


def _excess_effect(
    response: np.ndarray, departures: np.ndarray, depth: np.ndarray, design: Design, stratum: Stratum
) -> np.ndarray:
    """The part of each fitted contrast to take away, so that its variance is what the donors' scatter suggests.

    Where the groups differ in their time points, the error of the time effects moves a whole group at once, and no
    residual shows it. It matters as far as samples of one donor vary, beside how much donors do.
    """
    own = stratum.design
    basis = np.linalg.qr(own.matrix_for(own.contrasts[0]))[0]
    deepest = np.argsort(-depth, kind="stable")[:_TYPICAL_ROWS]
    between = ((response[deepest] - response[deepest] @ basis @ basis.T) ** 2).sum(axis=1) / max(own.residual_df, 1)
    within = (departures[deepest] ** 2).sum(axis=1) / max(design.residual_df, 1) * len(basis) / len(design.matrix)
    varying = between > 1e-12
    share = min(float(np.median(within[varying] / between[varying])), 1) if varying.any() else 1
    tested = basis[:, -own.contrasts[0].df :]
    return (1 - (1 + share * own.contrasts[0].inflation) ** -0.5) * response @ tested @ tested.T


def _with_values(counts: Counts, values: np.ndarray) -> Counts:
    """The reads of an event's two forms follow its new inclusion."""
    layers = dict(counts.layers)
    if "rest_reads" in layers:
        totals = counts.totals()
        layers["reads"] = layers["reads"] * values / np.maximum(counts.values, 1e-9)
        layers["rest_reads"] = layers["rest_reads"] * (totals - values) / np.maximum(totals - counts.values, 1e-9)
    return replace(counts, values=np.ascontiguousarray(values), layers=layers)
