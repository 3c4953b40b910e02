"""A sample's coverage along transcripts, as a function of the distance from the 3' end."""

from dataclasses import dataclass

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel
from dtu_engine.counting.segments import MINUS, PLUS, GeneModels

SCALES = np.array([700.0, 2000.0, 6000.0])
"""Log coverage has a slope, a fall that levels off after each of these distances, and a slope by share of length."""
TERMS = len(SCALES) + 2
_LOWEST, _HIGHEST = -6.0, 1.5
"""Limits of log coverage, which the curve could leave far beyond the distances that it was fitted to."""
_STEP, _MOST_STEPS = 250.0, 64
_GRID, _FARTHEST = 8.0, 40_000


def terms(distance: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Places by TERMS. Times a curve's coefficients, this is the log of the coverage over that at the 3' end."""
    return np.column_stack([distance / 1000, -np.expm1(-distance[:, None] / SCALES), distance / length])


@dataclass(frozen=True, eq=False)
class Curve:
    coefficients: np.ndarray
    fragility: np.ndarray
    """For each transcript, the multiple of the sample's log coverage that its gene has."""

    def mean_over(
        self, models: GeneModels, lengths: np.ndarray, transcripts: np.ndarray, spots: np.ndarray
    ) -> np.ndarray:
        """The mean coverage of the fragments at each spot of each transcript; the spot -1 is anywhere.

        A spot is twice the segment of the fragment's left end, plus 1 if the fragment reaches beyond that segment.
        `lengths` are the effective lengths at even coverage.
        """
        means = np.ones(len(transcripts))
        if self.coefficients.any():
            exons = models.exon_offsets, models.exon_first, models.exon_before, models.segments.bounds
            logs = terms(np.arange(_GRID / 2, _FARTHEST, _GRID), np.array(np.inf)) @ self.coefficients
            about = models.transcript_lengths, lengths, models.transcript_strand, self.fragility
            _mean_over(
                transcripts.astype(np.int32), spots.astype(np.int32), *exons, *about, logs, self.coefficients[-1], means
            )
        return means


@bare_kernel
def _mean_over(
    transcripts: np.ndarray,
    spots: np.ndarray,
    exon_offsets: np.ndarray,
    exon_first: np.ndarray,
    exon_before: np.ndarray,
    bounds: np.ndarray,
    bases: np.ndarray,
    places: np.ndarray,
    strands: np.ndarray,
    fragility: np.ndarray,
    logs: np.ndarray,
    by_share: float,
    means: np.ndarray,
) -> None:
    for item in range(len(transcripts)):
        transcript, segment = transcripts[item], spots[item] >> 1
        if strands[transcript] != PLUS and strands[transcript] != MINUS:
            continue
        low, high, fragment = 0.0, places[transcript], bases[transcript] - places[transcript]
        if segment >= 0:
            exon = exon_offsets[transcript]
            while exon + 1 < exon_offsets[transcript + 1] and exon_first[exon + 1] <= segment:
                exon += 1
            start = float(exon_before[exon] + bounds[segment] - bounds[exon_first[exon]])
            stop = start + bounds[segment + 1] - bounds[segment]
            turn = max(start, stop - fragment)
            start, stop = (turn, stop) if spots[item] & 1 else (start, turn)
            low, high = min(max(start, low), high), min(max(stop, low), high)
        steps, total = min(1 + int((high - low) / _STEP), _MOST_STEPS), 0.0
        for step in range(steps):
            middle = low + (step + 0.5) * (high - low) / steps + fragment / 2
            distance = middle if strands[transcript] == MINUS else bases[transcript] - middle
            log = logs[min(int(distance / _GRID), len(logs) - 1)] + by_share * distance / bases[transcript]
            total += np.exp(min(max(fragility[transcript] * log, _LOWEST), _HIGHEST))
        means[item] = total / steps
