"""Design: the samples, the model matrix and the comparisons to test. `dtu_engine.design.formula` builds one."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from dtu_engine.design.elimination import Elimination, independent_columns
from dtu_engine.errors import Note, counted

ANY_DIFFERENCE = "any difference"


Replication = Literal["samples", "within donors", "between donors", "between sets"]
"""The variation against which a contrast is judged. A set is the samples that one donor has in one group."""


def contrast_in_words(description: str, replication: Replication, units: int) -> str:
    """Its direction and what it rests on. An older record has no number of units."""
    if not units:
        return description
    rests_on = {
        "samples": counted(units, "sample"),
        "within donors": f"{counted(units, 'donor')}, each compared with itself",
        "between donors": f"{counted(units, 'donor')}, each counted once",
        "between sets": f"{counted(units, 'set')} of samples, one for each donor and group, compared within donors",
    }
    return f"{description} It rests on {rests_on[replication]}."


@dataclass(frozen=True, eq=False)
class Grouping:
    """The samples in groups: the levels of one column, the cells of several, or one group of all for a slope."""

    columns: tuple[str, ...]
    names: tuple[str, ...]
    index: np.ndarray
    """For each sample, its position in `names`."""
    rows: np.ndarray
    """Groups by coefficients: `rows @ coefficients` are the groups' means at the average covariates."""


@dataclass(frozen=True, eq=False)
class Curve:
    """The fitted course over a numeric column: `rows @ coefficients` are groups by `points`."""

    column: str
    points: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Contrast:
    """The null hypothesis `matrix @ coefficients == 0`."""

    name: str
    """Such as `treated vs untreated`, `any difference`, `age` or `genotype:condition`."""
    description: str
    """The direction, in words."""
    matrix: np.ndarray
    """Hypotheses by coefficients, of full row rank. With one row, its sign is tested minus reference."""
    reference: str | None = None
    tested: str | None = None
    """Where two means are compared, their groups in `Design.focused(contrast)`."""
    grouping: Grouping | None = None
    """The groups that this is about, where they are not the design's own."""
    curve: Curve | None = None
    replication: Replication = "samples"
    units: int = 0
    """The number of independent samples or donors behind it."""
    among: tuple[str, ...] = ()
    """Where any difference between several groups is tested, those groups."""
    inflation: float = 0.0
    """Between donors that were sampled unlike: the share of variance that allowing for this adds, at most."""

    @property
    def df(self) -> int:
        return len(self.matrix)


@dataclass(frozen=True, eq=False)
class DonorMeans:
    """How the samples of each donor become one value."""

    members: dict[str, list[str]]
    imbalance: np.ndarray
    """Samples by k: how far each sample is from the study's mix of what varies within donors, such as time."""
    solver: np.ndarray
    """k by samples: from a response to the k effects within donors."""


@dataclass(frozen=True, eq=False)
class Stratum:
    """Contrasts that share their groups and the variation that judges them, as a design that a method can fit."""

    design: "Design"
    answers: tuple[int, ...]
    """For each of its contrasts, the position of the whole design's contrast that it is, or is a part of."""
    means: DonorMeans | None = None
    """Where its samples are donors."""


@dataclass(frozen=True, eq=False)
class Design:
    samples: pd.DataFrame
    """Indexed by sample name, in the order of the counts. Factors are categorical, reference level first;
    numeric covariates are float. Holds every column of the sheet, used or not, except `path`."""
    formula: str
    terms: tuple[tuple[str, ...], ...]
    """The terms that were fitted, each a tuple of column names."""
    matrix: np.ndarray
    """Samples by coefficients, of full column rank, with the intercept first."""
    columns: tuple[str, ...]
    contrasts: tuple[Contrast, ...]
    grouping: Grouping
    donor_column: str | None = None
    """The factor whose levels are sampled more than once."""
    strata: tuple[Stratum, ...] = ()
    """How the contrasts are tested; see `dtu_engine.analysis.strata`. Empty where one fit of this design serves."""
    notes: list[Note] = field(default_factory=list)

    @cached_property
    def groups(self) -> list[str]:
        """Reference first."""
        return list(self.grouping.names)

    @property
    def group_index(self) -> np.ndarray:
        return self.grouping.index

    @property
    def group_rows(self) -> np.ndarray:
        return self.grouping.rows

    @cached_property
    def sample_groups(self) -> pd.Series:
        """Each sample's group, as a categorical."""
        groups = pd.Categorical.from_codes(self.group_index, self.groups)
        return pd.Series(groups, self.samples.index, name=", ".join(self.grouping.columns) or "group")

    @cached_property
    def members(self) -> np.ndarray:
        """Samples by groups: 1 where the sample is in the group, else 0."""
        return np.eye(len(self.groups))[self.group_index]

    @property
    def smallest_group(self) -> int:
        """For a slope, which has no groups, as many samples as each half of its range has in an even study."""
        sizes = np.bincount(self.group_index)
        return int(sizes.min()) if len(sizes) > 1 else max(int(sizes[0]) // 2, 1)

    @property
    def residual_df(self) -> int:
        return self.matrix.shape[0] - self.matrix.shape[1]

    @cached_property
    def least_squares(self) -> Elimination:
        """Fits the design to rows of values, at a cost in line with the samples however many donors there are."""
        return Elimination.of(self.matrix)

    @property
    def covariates(self) -> list[str]:
        """The columns of the fitted terms, other than those that make the groups."""
        return list(dict.fromkeys(name for term in self.terms for name in term if name not in self.grouping.columns))

    @property
    def pairs(self) -> np.ndarray | None:
        """For each sample, the number of its donor, if donors are the only covariate and give a group one sample."""
        if self.covariates != [self.donor_column]:
            return None
        donors = self.samples[self.donor_column].cat.codes.to_numpy().astype(np.int64)
        return None if pd.MultiIndex.from_arrays([donors, self.group_index]).has_duplicates else donors

    def focused(self, *contrasts: Contrast) -> "Design":
        """The same model for some contrasts that share their groups, with those groups as its own."""
        return replace(self, contrasts=contrasts, grouping=contrasts[0].grouping or self.grouping, strata=())

    def reduced_matrix(self, contrast: Contrast) -> np.ndarray:
        """The model matrix under the contrast's null hypothesis."""
        return self.matrix_for(contrast)[:, : -contrast.df]

    def matrix_for(self, contrast: Contrast) -> np.ndarray:
        """The same model, recoded so that its last `contrast.df` coefficients are the contrast's values.

        Where the contrast already is a set of coefficients, this only reorders the columns.
        """
        # The contrast's values take the place of the last coefficients that can be solved for.
        involved = np.flatnonzero(np.abs(contrast.matrix).max(axis=0) > 1e-8 * np.abs(contrast.matrix).max())[::-1]
        replaced = involved[independent_columns(contrast.matrix[:, involved])]
        tested = self.matrix[:, replaced] @ np.linalg.inv(contrast.matrix[:, replaced])
        recoded = self.matrix.copy()
        recoded[:, involved] -= tested @ contrast.matrix[:, involved]
        return np.hstack([np.delete(recoded, replaced, axis=1), tested])


def pairing_column(samples: pd.DataFrame, covariates: list[str], groups: np.ndarray) -> str | None:
    """The first of the factors whose levels span the groups with at most one sample in each."""
    for name in covariates:
        column = samples[name]
        is_shared = column.dtype == "category" and column.duplicated().any()
        if is_shared and not pd.MultiIndex.from_arrays([column, groups]).has_duplicates:
            return name
    return None
