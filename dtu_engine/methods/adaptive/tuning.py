"""Every tuned number of the default test, under the step of docs/model.md that uses it.

`python -m benchmarks safeguards` switches each step off in turn, and shows what it buys.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # 1. Which features are tested
    min_reads: float = 3
    """A feature, and the rest of its gene, each need so many reads in a group's worth of samples."""
    most_samples: int = 10
    """A group's worth is at most so many samples."""

    # 2. The weights of samples
    usual_dispersion: float = 0.01
    """The biological dispersion that is assumed until the study's own is known."""
    technical_shares: tuple[float, ...] = (0, 0.25, 0.5, 0.75)
    """The candidates for the share of the dispersion beyond counting noise that still falls with depth."""
    sample_doubt: float = 3
    """A sample is weighted as a whole only if its log variance is off by this over the residual degrees of freedom."""

    # 3. The scale
    log_offset: float = 3
    """Usage is taken as log odds, with an offset of this times the dispersion times the mean size of a group."""

    # 4. The prior of the dispersions
    ridge: float = 40
    """The precision of the normal prior on each slope of the trend."""
    few_genes: int = 10
    """A prior that was learnt from so many other genes gets half of its degrees of freedom."""
    tail_weight: float = 0.3
    """This times the biological dispersion is added to one over the prior's degrees of freedom."""

    # 5. Hidden factors
    enough_genes: int = 50
    """With fewer, nothing is learnt about samples, scale or factors."""
    most_factors: int = 10
    factor_doubt: float = 0.05
    """A factor of this strength keeps half of its estimated part along a contrast, and a stronger one more."""
    leaning_chance: float = 0.001
    """A factor may lean on a contrast as far as a random direction does with this probability."""
    most_leaning: float = 1.8
    """And at most so far, which is a correlation of 0.87 with the contrast."""

    # 6. The test
    lender_ratio: float = 0.25
    """A group outside the contrast lends its residuals if its p(1 - p) is over this share of the compared ones'."""
    sandwich_ratio: float = 1.5
    """The variance is at least the contrast's sandwich variance over this."""

    # 7. Genes
    switch_weight: float = 4
    """The weight of the gap between the top two features, against a feature's."""

    # 8. Q-values
    first_pass: float = 0.1
    """The FDR of the unweighted calls from which the chance of a call is learnt."""


TUNING = Tuning()
