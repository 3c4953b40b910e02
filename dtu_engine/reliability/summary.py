"""The findings of a reliability check in plain words."""

import math

import numpy as np

from dtu_engine.catalog.methods import METHODS
from dtu_engine.errors import Note, counted
from dtu_engine.reliability.options import Findings, SubsetRow

STABLE = 0.8
"""A hit counts as stable if this share of the draws calls it."""
_FEW_CALLS = 20


def summarise(found: Findings, shares: np.ndarray) -> list[Note]:
    """For the first method. `shares` holds, for each of its hits, the share of draws that called it."""
    rows = [row for row in found.subsets if row.method == found.methods[0]]
    if not found.calls[0]:
        return [
            Note(text=f"No gene is called for {found.contrast} at q ≤ {found.threshold:g}, so there is none to check.")
        ]
    stable = int((shares >= STABLE).sum())
    stability = Note(
        text=f"With less data, {stable:,} of the {found.calls[0]:,} are still called in at least {STABLE:.0%} of "
        f"{found.stability}. Those are the strongest. The others need all the data, which does not make them false."
    )
    reading, *method = _false_calls(found, rows)
    notes = [reading, *method, stability, _reads_or_replicates(found, rows), _agreement(found)]
    return [note for note in notes if note]


def _false_calls(found: Findings, rows: list[SubsetRow]) -> list[Note]:
    """The reading of the whole check in one sentence, and then how it was reached."""
    hits = f"the {counted(found.calls[0], 'gene')} called for {found.contrast} at q ≤ {found.threshold:g}"
    usable = [row for row in rows if row.matched_fdr is not None]
    if not usable:
        return [Note(text=f"These samples allow no estimate of how many of {hits} are false.")]
    row = ([row for row in usable if row.mock == "within one group"] or usable)[-1]
    assert row.matched_fdr is not None and row.mock_calls is not None
    too_many = row.matched_fdr > 2 * found.threshold
    verdict = f"in line with the {found.threshold:.0%} asked for"
    if round(row.matched_fdr, 2) > found.threshold:
        verdict = f"somewhat above the {found.threshold:.0%} asked for"
    if too_many:
        verdict = f"well above the {found.threshold:.0%} asked for: look for a hidden batch or an odd sample"
    share = f"About {row.matched_fdr:.0%}" if row.matched_fdr >= 0.005 else "Under 1%"
    reading = f"{share} of {hits} are likely to be false, which is {verdict}."
    if found.calls[0] < _FEW_CALLS:
        reading += " With so few calls, this is a rough figure."
    how = "splitting one group in two" if row.mock == "within one group" else "mixing the two groups evenly"
    method = (
        f"That figure comes from the p-values of mock comparisons in which nothing changes, made by {how}. With "
        f"{row.replicates} replicates they call {counted(round(row.mock_calls), 'gene')} where the real comparison "
        f"calls {row.calls:,.0f} (medians). They cannot reveal a batch that coincides with the groups."
    )
    if row.mock == "relabelled":
        method += (
            f" Mixing gives only a rough figure. Splitting is better, but for {row.replicates} against "
            f"{row.replicates} it takes a group of {2 * row.replicates} replicates that are not paired."
        )
    return [Note(text=reading, level="warning" if too_many else "info"), Note(text=method)]


def _reads_or_replicates(found: Findings, rows: list[SubsetRow]) -> Note | None:
    """Compares the same saving in reads, made once by thinning and once by leaving out samples."""
    depths = [depth for depth in found.depths if depth.recall is not None]
    half = next((depth for depth in depths if depth.fraction == 0.5), None)
    smaller = [row for row in rows if row.replicates < found.replicates and row.recall is not None]
    if half is None or half.recall is None:
        return None
    if not smaller:
        return Note(text=f"With half the reads, {half.recall:.0%} of the hits are still called.")
    row = min(smaller, key=lambda row: abs(math.log(2 * row.replicates / found.replicates)))
    assert row.recall is not None
    share = row.replicates / found.replicates
    thinned = float(np.interp(share, [0, *(d.fraction for d in depths)], [0, *(d.recall or 0 for d in depths)]))
    if min(thinned, row.recall) >= 0.9:
        advice = "Neither more reads nor more replicates are likely to add much."
    elif abs(thinned - row.recall) < 0.05:
        advice = "More reads and more replicates would help about equally."
    else:
        advice = f"More {'replicates' if thinned > row.recall else 'reads'} would help most."
    return Note(
        text=f"With {row.replicates} of {found.replicates} replicates, {row.recall:.0%} of the hits are still called; "
        f"with all samples and {share:.0%} of their reads, about {thinned:.0%}. {advice}"
    )


def _agreement(found: Findings) -> Note | None:
    shares = zip(found.methods[1:], found.overlap[0][1:], strict=True)
    others = ", ".join(f"{METHODS[name].label} {share:.0%}" for name, share in shares)
    return Note(text=f"Of the top {found.top:,} genes, the other methods share: {others}.") if others else None
