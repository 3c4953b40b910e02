"""Isoform abundances from classes of compatible isoforms, by expectation maximisation.

The model is kallisto's (Bray et al. 2016): a fragment of a class comes from one of its isoforms, with a chance
proportional to that isoform's fragments per effective base. Here that chance is also weighted for each class and
isoform, and a class may have a known background of fragments from no isoform. Each group of isoforms that share
fragments is iterated until it alone has converged, with the SQUAREM extrapolation of Varadhan and Roland (2008).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dtu_engine.compute.accelerate import bare_kernel
from dtu_engine.counting.arrays import Lists, connect, expand_ranges, inverted
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.quality import bases_per_read, is_long

ASSUMED_FRAGMENT = 200, 50
"""Mean and standard deviation of the fragment length where no pairs show it."""
_ABSOLUTE, _RELATIVE = 2e-3, 1e-5
"""Converged means that no isoform moves by more fragments, or a larger share of its own, in one step."""
_MOST_CYCLES = 1000
_NOTHING = 1e-4


def effective_lengths(table: PathTable, lengths: np.ndarray) -> np.ndarray:
    """The places where a fragment can start: the length, less the mean of the fragments that fit, plus one.

    Long reads are whole molecules, so every isoform gets 1.
    """
    if is_long(table):
        return np.ones(len(lengths))
    shares, sizes = table.fragment_lengths, np.arange(len(table.fragment_lengths))
    if not shares.any():
        read = bases_per_read(table)
        shares = np.exp(-0.5 * ((sizes - max(ASSUMED_FRAGMENT[0], read)) / ASSUMED_FRAGMENT[1]) ** 2) * (sizes > 0)
    fitting = np.minimum(lengths, sizes[-1])
    mass, bases = np.cumsum(shares)[fitting], np.cumsum(shares * sizes)[fitting]
    return np.where(mass > 0, lengths + 1 - bases / np.maximum(mass, 1e-300), lengths)


class Evidence(NamedTuple):
    """What one sample's fragments say about isoforms."""

    classes: Lists
    fragments: np.ndarray
    lengths: np.ndarray
    """Each isoform's effective length."""
    weights: np.ndarray | None = None
    """For each item of `classes`, how readily that isoform gives such a fragment; 1 with even coverage."""
    background: np.ndarray | None = None
    """For each class, the fragments per base that come from pre-mRNA, on the scale of `weights`."""
    start: np.ndarray | None = None
    """Where the EM starts for each isoform. Isoforms that no fragment tells apart stay in this ratio, so with the
    fragments that only its gene fits, paralogues share their common reads as they do the rest."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """Classes arranged by group of connected isoforms, which are renumbered so that a group's are adjacent."""

    classes: Lists
    rows: np.ndarray
    """The original number of each class."""
    class_offsets: np.ndarray
    isoforms: Lists
    """The original numbers of each group's isoforms."""
    weights: np.ndarray
    """For each item of `classes`, its weight over the isoform's effective length."""
    background: np.ndarray
    start: np.ndarray

    @classmethod
    def arrange(cls, evidence: Evidence) -> Self:
        classes, lengths = evidence.classes, evidence.lengths
        group = connect(classes, len(lengths))
        isoforms = Lists.of_labels(group, group.max() + 1)
        used = np.flatnonzero(classes.sizes)
        by_group = Lists.of_labels(group[classes.items[classes.offsets[used]]], isoforms.rows)
        rows = used[by_group.items]
        arranged = classes.take(rows).relabel(inverted(isoforms.items))
        weights = 1 / lengths[isoforms.items][arranged.items]
        if evidence.weights is not None:
            weights *= evidence.weights[expand_ranges(classes.offsets[rows], arranged.sizes)]
        background = np.zeros(len(rows)) if evidence.background is None else evidence.background[rows]
        start = np.ones(len(lengths)) if evidence.start is None else evidence.start[isoforms.items]
        return cls(arranged, rows, by_group.offsets, isoforms, weights, background, start)

    def estimate(self, fragments: np.ndarray) -> np.ndarray:
        """Each isoform's expected fragments, given each class's."""
        work = np.zeros((5, len(self.isoforms.items)))
        work[0] = self.start
        counts = fragments[self.rows].astype(np.float64)
        offsets, items = self.classes.offsets.astype(np.uint64), self.classes.items.view(np.uint32)
        _solve(self.isoforms.offsets, self.class_offsets, (offsets, items, counts, self.weights, self.background), work)
        estimate = np.empty(work.shape[1])
        estimate[self.isoforms.items] = np.where(work[0] > _NOTHING, work[0], 0)
        return estimate


@bare_kernel
def _step(model: tuple, span: tuple, work: np.ndarray, source: np.int64, target: np.int64, scored: bool) -> float:
    """One EM step from a row of `work` to another; with `scored`, gives the Poisson log likelihood of the first."""
    offsets, items, counts, weights, background = model
    low, high, first_class, stop_class = span
    likelihood = 0.0
    for isoform in range(low, high):
        work[target, isoform] = 0.0
        likelihood -= work[source, isoform]
    for row in range(first_class, stop_class):
        rate = background[row] + 1e-300
        for at in range(offsets[row], offsets[row + 1]):
            rate += work[source, items[at]] * weights[at]
        share = counts[row] / rate
        for at in range(offsets[row], offsets[row + 1]):
            work[target, items[at]] += share * weights[at]
        if scored:
            likelihood += counts[row] * np.log(rate)
    for isoform in range(low, high):
        work[target, isoform] *= work[source, isoform]
    return likelihood


@bare_kernel
def _solve(isoform_offsets: np.ndarray, class_offsets: np.ndarray, model: tuple, work: np.ndarray) -> None:
    """Turn the start in `work[0]` into the estimate.

    Rows 1 and 2 hold plain steps from it, 3 and 4 the leap and a step from that.
    """
    # Plain literals would have `_step` compiled once for each of their values.
    now, once, twice, leap, landed = np.int64(0), np.int64(1), np.int64(2), np.int64(3), np.int64(4)
    for group in range(len(class_offsets) - 1):
        low, high = isoform_offsets[group], isoform_offsets[group + 1]
        span = low, high, class_offsets[group], class_offsets[group + 1]
        reach = 1.0
        for _ in range(_MOST_CYCLES):
            leaping = reach > 1
            _step(model, span, work, now, once, leaping & False)
            likelihood = _step(model, span, work, once, twice, leaping)
            speed = bend = 0.0
            settled = True
            for isoform in range(low, high):
                move, next_move = work[once, isoform] - work[now, isoform], work[twice, isoform] - work[once, isoform]
                speed += move**2
                bend += (next_move - move) ** 2
                settled &= abs(next_move) < _ABSOLUTE + _RELATIVE * work[twice, isoform]
            stride, best = min(reach, np.sqrt(speed / (bend + 1e-300))), twice
            if stride > 1 and not settled:
                for isoform in range(low, high):
                    move = work[once, isoform] - work[now, isoform]
                    turn = work[twice, isoform] - work[once, isoform] - move
                    # An isoform that reached zero could never come back.
                    floor = 0.01 * work[twice, isoform]
                    work[leap, isoform] = max(floor, work[now, isoform] + stride * (2 * move + stride * turn))
                if _step(model, span, work, leap, landed, leaping) >= likelihood:
                    best = landed
            if stride > 1 and best == twice:
                reach = max(2.0, stride / 4)
            elif stride == reach:
                reach *= 4
            for isoform in range(low, high):
                work[now, isoform] = work[best, isoform]
            if settled:
                break
