"""Expression profiles, and each sample's counts drawn around one (Soneson et al. 2016, Methods)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError
from dtu_engine.simulation.organisms import QUANTILES, Organism
from dtu_engine.simulation.scenario import Scenario

EXPRESSED_USAGE = 0.1
"""A gene can switch if two of its isoforms have more than this share."""

_OUTLIER_SAMPLE_SD = 1.0


@dataclass(frozen=True, eq=False)
class Profile:
    """Mean expression in the reference group. A gene's transcripts are adjacent."""

    gene: np.ndarray
    """For each transcript, the number of its gene."""
    gene_counts: np.ndarray
    usage: np.ndarray
    """Each transcript's share of its gene's molecules; all zero in a silent gene."""
    lengths: np.ndarray
    """Effective lengths, which turn molecules into fragments."""

    @classmethod
    def from_counts(cls, gene: np.ndarray, counts: np.ndarray, lengths: np.ndarray) -> "Profile":
        return cls(gene, np.bincount(gene, counts), shares(counts / lengths, gene), lengths)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.gene)

    @cached_property
    def top_two(self) -> tuple[np.ndarray, np.ndarray]:
        """For each gene, its most and its second most used transcript; the same one if it has no other."""
        order = np.lexsort((-self.usage, self.gene))
        starts = np.cumsum(self.sizes) - self.sizes
        return order[starts], order[starts + (self.sizes > 1)]

    def swapped(self, values: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """A copy of an array with a row per transcript, with the top two rows of some genes exchanged."""
        first, second = (rows[genes] for rows in self.top_two)
        result = values.copy()
        result[first], result[second] = values[second], values[first]
        return result


def shares(values: np.ndarray, gene: np.ndarray) -> np.ndarray:
    totals = np.bincount(gene, values)[gene]
    return np.divide(values, totals, np.zeros(len(values)), where=totals > 0)


def generate_profile(organism: Organism, gene: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> Profile:
    """Invent levels and usage. As in real samples, genes with more isoforms tend to be higher and long ones lead."""
    sizes = np.bincount(gene)
    rank = np.argsort(np.argsort(0.6 * np.log(sizes) + rng.normal(size=len(sizes))))
    log_counts = np.interp((rank + 0.5) / len(sizes), QUANTILES, np.log1p(organism.count_quantiles))
    factor, power = organism.evenness
    drawn = shares(rng.gamma((factor * sizes ** (power - 1))[gene]) + 1e-300, gene)
    usage = np.empty(len(gene))
    preference = np.log(lengths) + rng.normal(0, 0.5, len(gene)) + 0.5 * (np.diff(gene, prepend=-1) > 0)
    usage[np.lexsort((-preference, gene))] = drawn[np.lexsort((-drawn, gene))]
    return Profile(gene, np.expm1(log_counts), shares(usage * (usage > 1e-4) * (log_counts > 0)[gene], gene), lengths)


def generate_gene_profile(genes: int, rng: np.random.Generator) -> Profile:
    """Expressed genes without isoforms. The spread of levels is that of the means in Soneson and Delorenzi (2013)."""
    levels = np.exp(np.interp(rng.random(genes), (0, 0.25, 0.5, 0.75, 0.95, 0.995, 1), (-0.8, 2, 3.9, 5.5, 7, 8.5, 10)))
    return Profile(np.arange(genes), levels, np.ones(genes), np.ones(genes))


def choose_switches(
    profile: Profile, wanted: int | None, usual: int, min_count: float, rng: np.random.Generator
) -> np.ndarray:
    """The mask of the genes that switch: `wanted` eligible genes, or up to `usual` if nobody asked for a number."""
    first, second = (profile.usage[rows] for rows in profile.top_two)
    eligible = np.flatnonzero((first > second) & (second > EXPRESSED_USAGE) & (profile.gene_counts > min_count))
    count = min(usual, max(len(eligible), 1)) if wanted is None else wanted
    if count > len(eligible):
        raise InputError(
            f"{count:,} of the genes should switch, but {len(eligible):,} have a mean count above {min_count:g} and "
            f"two isoforms above {EXPRESSED_USAGE:.0%}. Lower dtu_genes or min_count, or raise the depth."
        )
    return np.isin(np.arange(len(first)), rng.choice(eligible, count, replace=False))


def choose_fold_changes(profile: Profile, scenario: Scenario, rng: np.random.Generator) -> np.ndarray:
    """Each gene's level in the changed groups over the reference: 1.5 plus an exponential, up or down, or else 1."""
    expressed = np.flatnonzero(profile.gene_counts > 0)
    if (count := scenario.expression_genes) > len(expressed):
        raise InputError(
            f"{count:,} genes should change their level, but {len(expressed):,} are expressed. Lower expression_genes."
        )
    folds = np.ones(len(profile.gene_counts))
    direction = np.where(np.arange(count) < round(scenario.up_share * count), 1, -1)
    folds[rng.choice(expressed, count, replace=False)] = (1.5 + rng.exponential(size=count)) ** direction
    return folds


def sample_sheet(scenario: Scenario) -> pd.DataFrame:
    groups = ["control", "treated"] if scenario.groups == 2 else ["control", *(f"treated{c}" for c in "ABCDEFGHI")]
    condition = np.repeat(groups[: scenario.groups], scenario.replicates)
    replicate = np.tile(np.arange(scenario.replicates), scenario.groups)
    names = pd.Index([f"{group}_{number + 1}" for group, number in zip(condition, replicate, strict=True)])
    sheet = pd.DataFrame({"condition": condition}, names.rename("sample"))
    if scenario.batches > 1:
        sheet["batch"] = [f"batch{number % scenario.batches + 1}" for number in replicate]
    if scenario.donors:
        sheet["donor"] = [f"donor{number + 1}" for number in replicate]
    if scenario.samples_per_donor > 1:
        sheet = _repeated(sheet.assign(donor=sheet.get("donor", names)), "visit", scenario.samples_per_donor)
    if scenario.unbalanced:
        rng, visits = np.random.default_rng(scenario.seed), np.arange(scenario.samples_per_donor)
        sheet = sheet[np.concatenate([rng.permutation(visits) <= rng.choice(visits) for _ in names])]
    if scenario.lanes > 1:
        sheet = _repeated(sheet.assign(library=sheet.index), "part", scenario.lanes).drop(columns="part")
    return sheet


def _repeated(sheet: pd.DataFrame, column: str, times: int) -> pd.DataFrame:
    """Each row several times, numbered in a new column and in its name."""
    labels = np.tile([f"{column}{number + 1}" for number in range(times)], len(sheet))
    rows = sheet.loc[sheet.index.repeat(times)].assign(**{column: labels})
    return rows.set_axis((rows.index + "_" + labels).rename("sample"))


def formula_for(sheet: pd.DataFrame) -> str:
    """The design that suits a simulated sheet."""
    is_nested = "donor" in sheet and sheet.groupby("donor")["condition"].nunique().max() == 1
    fixed = ["donor"] if "donor" in sheet and not is_nested else ["batch"] if "batch" in sheet else []
    units = ["(1|donor)"] if is_nested else ["(1|library)"] if "library" in sheet else []
    return "~ " + " + ".join([*units, *fixed, *(["visit"] if "visit" in sheet else []), "condition"])


def draw_counts(
    profile: Profile, switched: np.ndarray, folds: np.ndarray, scenario: Scenario, rng: np.random.Generator
) -> np.ndarray:
    """Fragments per transcript and sample: negative-binomial gene levels, shared out by Dirichlet usage.

    A switch keeps the gene's number of molecules, so its fragments follow the lengths of its isoforms.
    """
    gene, sheet = profile.gene, sample_sheet(scenario).iloc[:: scenario.lanes]
    dispersion = _dispersions(profile.gene_counts, scenario.poisson_share, rng)
    molecules = profile.gene_counts / np.maximum(np.bincount(gene, profile.usage * profile.lengths), 1e-9)
    reference, changed = (molecules, profile.usage), (molecules * folds, profile.swapped(profile.usage, switched))
    covariates = sheet.drop(columns=["condition", "library"], errors="ignore")
    effects = {level: rng.normal(0, scenario.batch_effect, len(gene)) for level in np.unique(covariates)}
    expected = np.empty((len(gene), len(sheet)))
    for column, levels in enumerate(covariates.to_numpy()):
        level, usage = reference if sheet["condition"].iat[column] == "control" else changed
        log_effect = sum(effects[name] for name in levels)
        if column >= len(sheet) - scenario.outlier_samples:
            log_effect = log_effect + rng.normal(0, _OUTLIER_SAMPLE_SD, len(gene))
        level = level * rng.gamma(1 / dispersion, dispersion)
        usage = shares(rng.gamma(scenario.scale * usage), gene)
        fragments = level[gene] * usage * profile.lengths * np.exp(log_effect)
        depth = profile.gene_counts.sum() * np.exp(scenario.depth_spread * rng.uniform(-1, 1))
        expected[:, column] = fragments * depth / max(fragments.sum(), 1e-9)
    expected = np.repeat(expected / scenario.lanes, scenario.lanes, axis=1)
    return np.rint(rng.poisson(expected) * _outlier_factors(expected.shape, scenario.outliers, rng))


def _dispersions(means: np.ndarray, poisson_share: float, rng: np.random.Generator) -> np.ndarray:
    """Trend and scatter follow the real estimates of Soneson and Delorenzi (2013), BMC Bioinformatics 14:91."""
    dispersion = (0.06 + 0.8 / np.sqrt(np.maximum(means, 1))) * rng.lognormal(0, 0.8, len(means))
    dispersion[rng.permutation(len(means))[: round(poisson_share * len(means))]] = 1e-12
    return dispersion


def _outlier_factors(shape: tuple[int, ...], kind: str, rng: np.random.Generator) -> np.ndarray | float:
    if kind == "none":
        return 1.0
    if kind == "random":
        outlying = rng.random(shape) < 0.05
    else:
        chosen_sample = rng.integers(shape[1], size=(shape[0], 1)) == np.arange(shape[1])
        outlying = chosen_sample & (rng.random((shape[0], 1)) < 0.1)
    return np.where(outlying, rng.uniform(5, 10, shape), 1.0)
