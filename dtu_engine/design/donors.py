"""Repeated measures: which samples share a donor, and how a contrast is judged within or between donors.

Within donors, each donor has a fixed effect. Between donors, each donor gives one value, so that a donor with many
samples still counts once. These are the two error strata of a split-plot analysis.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from dtu_engine.design.coding import Coding
from dtu_engine.design.covariates import DONOR_WORDS, is_named_like
from dtu_engine.design.elimination import independent_columns
from dtu_engine.design.model import DonorMeans
from dtu_engine.design.terms import Term, columns_of
from dtu_engine.errors import InputError, listing

WITHIN_SHARE = 1 / 3
"""A column with this share of its variance within donors is estimated there, where samples are more alike."""


def level_codes(samples: pd.DataFrame, term: Term) -> np.ndarray:
    """Each sample's combination of these columns, numbered in the order of the sheet."""
    return pd.factorize(pd.MultiIndex.from_frame(samples[list(term)]))[0].astype(np.int64)


def centred(matrix: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each row less the mean of the rows with its code."""
    return (matrix - pd.DataFrame(matrix).groupby(codes).transform("mean").to_numpy()).round(12)


def lies_within(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether samples with one code in `inner` always have one code in `outer`."""
    return bool((pd.Series(outer).groupby(inner).nunique() == 1).all())


def nested_terms(coding: Coding, asked: Collection[str]) -> list[Term]:
    """The factors that lie within what is asked about, as donors lie within patients and controls."""
    crossed = [term for term in coding.terms if len(term) > 1 and set(term) & set(asked)]
    restarting = [term for term in crossed if _numbers_donors(coding, term)]
    about = columns_of([tuple(asked), *(term for term in crossed if term not in restarting)])
    compared = coding.columns_of([term for term in coding.terms if set(term) <= set(about)])
    rank = len(independent_columns(compared))
    plain = [term for term in coding.terms if len(term) == 1 and term[0] in coding.levels and term[0] not in about]
    return restarting + [
        term
        for term in plain
        if len(independent_columns(centred(compared, level_codes(coding.samples, term)))) < rank - 1
    ]


def _numbers_donors(coding: Coding, term: Term) -> bool:
    """Whether this is `group:donor`, for donors that are numbered anew in each group."""
    alone = [name for name in term if (name,) not in coding.terms]
    if len(alone) != 1 or not set(term) <= set(coding.levels):
        return False
    outer = set(term) - set(alone)
    repeats = any(outer < set(other) and all((name,) in coding.terms for name in other) for other in coding.terms)
    return repeats or is_named_like(alone[0], DONOR_WORDS)


def largest_and_smallest(samples: pd.DataFrame, nested: list[Term]) -> tuple[Term, Term]:
    """Of units such as cages and their mice, the one that counts as a replicate and the one that pairs samples."""
    codes = {term: level_codes(samples, term) for term in nested}
    ordered = sorted(nested, key=lambda term: codes[term].max())
    if not all(lies_within(codes[term], codes[ordered[0]]) for term in ordered):
        raise InputError(
            f"The sheet's {listing(map(':'.join, nested))} each lie within the compared groups and cut across one "
            "another, so no set of samples is independent of the rest. Add a column that gives one name to all samples "
            "that share either, and use it in their place."
        )
    return ordered[0], ordered[-1]


class Donors:
    """The donors' part of a design whose other terms are in `coding`."""

    def __init__(self, coding: Coding, column: str, pairing: str) -> None:
        self.coding, self.column = coding, column
        self.names = coding.samples[column].astype(str).to_numpy()
        self.codes = level_codes(coding.samples, (column,))
        self.pairing = pairing
        """The column that has the fixed effects: `column`, or a smaller unit within it."""
        self._blocks = level_codes(coding.samples, (pairing,))
        everyone = np.ones(len(self.codes), bool)
        self.within = [name for name in columns_of(coding.terms) if self.varies_within(name, everyone)]

        fixed = coding.full[:, coding.kept]
        lengths = np.linalg.norm(fixed, axis=0)
        _, sizes, directions = np.linalg.svd(np.linalg.qr(centred(fixed, self._blocks) / lengths, mode="r"))
        self._constant = directions[np.count_nonzero(sizes > 1e-8) :].T / lengths[:, None]
        """The combinations of the fixed columns that are constant in each donor, and so say nothing within."""
        per_donor = pd.DataFrame(fixed @ self._constant).groupby(self._blocks).mean().to_numpy().round(12)
        weighted = per_donor * np.bincount(self._blocks)[:, None]
        self._own = np.setdiff1d(np.arange(len(per_donor)), independent_columns(per_donor.T))
        self._average = np.linalg.solve(per_donor.T @ weighted, weighted[self._own].T)

    @property
    def matrix(self) -> np.ndarray:
        """An indicator for each donor that the fixed columns do not determine already."""
        return 1.0 * (self._blocks[:, None] == self._own)

    @property
    def labels(self) -> list[str]:
        names = self.coding.samples[self.pairing].astype(str).unique()
        return [f"{self.pairing} {names[at]}" for at in self._own]

    def extended(self, rows: np.ndarray) -> np.ndarray:
        """Rows over the fixed columns, with the weights that make them those of the average donor."""
        return np.concatenate([rows, rows @ self._constant @ self._average], axis=-1).round(12)

    def cancel_in(self, rows: np.ndarray) -> bool:
        """Whether these hypotheses can be estimated from differences within donors."""
        return bool(np.abs(rows @ self._constant).max() < 1e-9 * np.abs(self._constant).max())

    def varies_within(self, name: str, among: np.ndarray) -> bool:
        values = pd.get_dummies(self.coding.samples.loc[among, [name]]).to_numpy(float)
        total = np.sum((values - values.mean(axis=0)) ** 2)
        return bool(total > 1e-12 and np.sum(centred(values, self._blocks[among]) ** 2) >= WITHIN_SHARE * total)

    def one_group_each(self, groups: np.ndarray, involved: np.ndarray) -> np.ndarray:
        """The samples for a comparison between donors. A donor in several of its groups stays in the smallest."""
        if lies_within(self.codes, groups) and lies_within(self.codes, involved):
            return np.ones(len(groups), bool)
        options = pd.Series(groups[involved]).groupby(self.codes[involved]).unique()
        sizes, choice = np.zeros(groups.max() + 1), np.full(self.codes.max() + 1, -1)
        for donor, own in sorted(options.items(), key=lambda item: len(item[1])):
            choice[donor] = min(sorted(own), key=lambda group: sizes[group])
            sizes[choice[donor]] += 1
        return involved & (choice[self.codes] == groups)

    def means(self, chosen: np.ndarray, asked: Term) -> tuple[np.ndarray, DonorMeans]:
        """Donors by all fixed columns, and how to get each donor's value from the `chosen` samples.

        What varies within donors and is not `asked` about is taken to the mix of the whole sheet, by effects that all
        groups share. So a donor who lacks a time point stays comparable to the others.
        """
        coding, mixed = self.coding, {name for name in self.within if name not in asked}
        target = coding.averaged_over(mixed)
        shared = np.array([bool(set(term) & mixed) and not set(term) & set(asked) for term in coding.owner])
        others = np.array([not set(term) & mixed for term in coding.owner])
        within = centred(np.hstack([coding.full[:, shared], coding.full[:, others]]), self._blocks)
        solver = np.linalg.pinv(within, rtol=1e-8)[: shared.sum()]
        samples = pd.Series(coding.samples.index[chosen])
        members = samples.groupby(self.names[chosen], sort=False).agg(list).to_dict()
        rows = pd.DataFrame(target[chosen]).groupby(self.names[chosen], sort=False).mean().to_numpy()
        return rows, DonorMeans(members, (coding.full - target)[:, shared], solver)
