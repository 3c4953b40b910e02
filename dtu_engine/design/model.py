"""Design: the samples, the model matrix and the comparisons to test. `dtu_engine.design.formula` builds one."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from dtu_engine.errors import Note

ANY_DIFFERENCE = "any difference"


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
    """The two groups, where this compares two levels of `condition`."""

    @property
    def df(self) -> int:
        return len(self.matrix)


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
    group_rows: np.ndarray
    """Groups by coefficients: `group_rows @ coefficients` are the groups' means at the average covariates."""
    notes: list[Note] = field(default_factory=list)

    @cached_property
    def sample_groups(self) -> pd.Series:
        """Each sample's group, as a categorical with the reference first."""
        return self.samples["condition"]

    @cached_property
    def groups(self) -> list[str]:
        return list(self.sample_groups.cat.categories)

    @cached_property
    def group_index(self) -> np.ndarray:
        """For each sample, its position in `groups`."""
        return self.sample_groups.cat.codes.to_numpy().astype(np.int64)

    @cached_property
    def members(self) -> np.ndarray:
        """Samples by groups: 1 where the sample is in the group, else 0."""
        return np.eye(len(self.groups))[self.group_index]

    @property
    def smallest_group(self) -> int:
        return int(np.bincount(self.group_index).min())

    @property
    def residual_df(self) -> int:
        return self.matrix.shape[0] - self.matrix.shape[1]

    @property
    def covariates(self) -> list[str]:
        """The columns of the fitted terms, other than `condition`."""
        return list(dict.fromkeys(name for term in self.terms for name in term if name != "condition"))

    @cached_property
    def donor_column(self) -> str | None:
        """The fitted factor that pairs samples: its levels span the groups, with at most one sample in each."""
        for name in self.covariates:
            column = self.samples[name]
            is_shared = column.dtype == "category" and column.duplicated().any()
            if is_shared and not self.samples.duplicated([name, "condition"]).any():
                return name
        return None

    @property
    def pairs(self) -> np.ndarray | None:
        """For each sample, the number of its donor, if the design is `condition` plus the `donor_column`."""
        if self.donor_column is None or set(self.terms) != {(self.donor_column,), ("condition",)}:
            return None
        return self.samples[self.donor_column].cat.codes.to_numpy().astype(np.int64)

    def reduced_matrix(self, contrast: Contrast) -> np.ndarray:
        """The model matrix under the contrast's null hypothesis."""
        return self.matrix_for(contrast)[:, : -contrast.df]

    def matrix_for(self, contrast: Contrast) -> np.ndarray:
        """The same model, recoded so that its last `contrast.df` coefficients are the contrast's values.

        Where the contrast already is a set of coefficients, this only reorders the columns.
        """
        identity = np.eye(self.matrix.shape[1])
        order = independent_columns(np.vstack([contrast.matrix, identity]).T)
        kept = identity[order[contrast.df :] - contrast.df]
        return np.ascontiguousarray(self.matrix @ np.linalg.inv(np.vstack([kept, contrast.matrix])))


def independent_columns(matrix: np.ndarray) -> np.ndarray:
    """Positions of the columns that are no linear combination of the columns before them."""
    basis = np.empty((len(matrix), 0))
    kept = []
    for position, column in enumerate(matrix.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)  # The second pass removes the rounding error of the first.
        if np.linalg.norm(rest) > 1e-8 * np.linalg.norm(column):
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            kept.append(position)
    return np.array(kept, dtype=np.int64)
