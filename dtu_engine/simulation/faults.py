"""The faults of real libraries: degraded RNA, pre-mRNA, and exons that the genome holds twice."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.simulation.scenario import Scenario

_SAMPLE_SD, _GENE_SD = 0.15, 0.3
"""Of the log of a fault's size: between the samples of a group, and between genes."""
_DEGRADED_SAMPLE = 0.6
"""The decay that is added in each of a scenario's `degraded_samples`."""
_MOST_UNSPLICED = 0.9
_COPY_GAP = 20
"""Bases between a repeated exon and its copy, which lies in the next intron."""


class Damage(NamedTuple):
    """What is wrong with one sample's RNA."""

    decay: float
    fragility: np.ndarray
    """For each transcript, its gene's multiple of the decay."""
    unspliced: float

    @property
    def rates(self) -> np.ndarray:
        """For each transcript, the chance per base that its molecule is broken there."""
        return self.decay / 1000 * self.fragility


def draw_damage(
    scenario: Scenario, annotation: Annotation, sheet: pd.DataFrame, rng: np.random.Generator
) -> list[Damage]:
    """For each row of the sheet. The lanes of a library read the same RNA."""
    groups = sheet["condition"].to_numpy()[:: scenario.lanes]
    in_first_group = groups == groups[0]
    gene = pd.factorize(annotation.transcripts["gene_id"])[0]
    fragility = rng.lognormal(0, _GENE_SD, gene.max() + 1)[gene]
    decay, unspliced = rng.lognormal(0, _SAMPLE_SD, (2, len(in_first_group)))
    decay *= scenario.decay + scenario.extra_decay * ~in_first_group
    decay[::-1][: scenario.degraded_samples] += _DEGRADED_SAMPLE
    unspliced *= scenario.unspliced + scenario.extra_unspliced * ~in_first_group
    shares = np.minimum(unspliced, _MOST_UNSPLICED).tolist()
    libraries = [Damage(rate, fragility, share) for rate, share in zip(decay, shares, strict=True)]
    return [damage for damage in libraries for _ in range(scenario.lanes)]


def damaged_counts(
    counts: np.ndarray, bases: np.ndarray, spans: np.ndarray, damage: Damage, scenario: Scenario, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The fragments of each transcript and of its pre-mRNA, given those that intact and spliced RNA would give.

    A poly(A) library keeps only the part of a molecule beyond its last break. The total stays the same.
    """
    if not (damage.decay or damage.unspliced) or not counts.any():
        return counts, np.zeros(len(counts))
    spliced, unspliced = counts.astype(float), counts.astype(float)
    if not scenario.long_reads:  # There, each molecule gives one read, however little is left of it.
        places = np.maximum(bases - scenario.fragment_length, 1)
        exposure = np.maximum(damage.rates * places, 1e-12)
        spliced *= -np.expm1(-exposure) / exposure
        unspliced *= spans / np.maximum(bases, scenario.fragment_length)
    spliced *= (1 - damage.unspliced) * counts.sum() / spliced.sum()
    unspliced *= damage.unspliced * counts.sum() / unspliced.sum()
    rounding = np.random.default_rng([seed, 1]).random((2, len(counts)))
    return np.floor(spliced + rounding[0]), np.floor(unspliced + rounding[1])


def repeated_exons(annotation: Annotation, share: float, rng: np.random.Generator) -> pd.DataFrame:
    """In this share of the genes, the longest exon that has room for a copy: `transcript`, `start`, `end`, `shift`."""
    owner = np.repeat(np.arange(len(annotation.transcripts)), np.diff(annotation.exon_offsets))
    gene = pd.factorize(annotation.transcripts["gene_id"])[0][owner]
    starts, ends = annotation.exon_starts, annotation.exon_ends
    exons = pd.DataFrame({"transcript": owner, "start": starts, "end": ends, "shift": ends - starts + _COPY_GAP})
    has_room = np.append((owner[1:] == owner[:-1]) & (starts[1:] > (ends + exons["shift"].to_numpy())[:-1]), False)
    chosen = has_room & (rng.random(gene.max() + 1) < share)[gene]
    return exons.loc[exons[chosen].groupby(gene[chosen])["shift"].idxmax()]
