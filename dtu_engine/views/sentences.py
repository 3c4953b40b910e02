"""What happened to a gene, in words."""

from collections import Counter

import numpy as np

from dtu_engine.errors import in_words
from dtu_engine.views.gene import Gene, Isoform
from dtu_engine.views.structures import EVENT_NAMES, Difference, compare_structures

_MEASURES = {
    "event": "splicing",
    "module": "splicing",
    "exon": "exon usage",
    "exon-junction": "exon and junction usage",
}


def percent(share: float) -> str:
    """With as many decimals as a share of that size needs."""
    return f"{share:.{0 if abs(share) >= 0.1 or share == 0 else 1 if abs(share) >= 0.01 else 2}%}"


def p_text(value: float) -> str:
    if np.isnan(value):
        return "not tested"
    if value == 0:
        return "< 1e-300"
    return f"{value:.1e}".replace("e-0", "e-") if value < 0.001 else f"{value:.2g}"


def q_text(value: float) -> str:
    return p_text(value) if np.isnan(value) else f"q {'' if value == 0 else '= '}{p_text(value)}"


def place(chrom: str | None, start: int, end: int) -> str:
    """A zero-based span as people write it."""
    return f"{chrom}:{start + 1:,}–{end:,}"


def describe_change(gene: Gene, q: float) -> str:
    """One sentence on the gene's result. `q` is the threshold for the gene, and for its expression."""
    q_value, reason = gene.row["q_value"], gene.row["reason"]
    if not gene.of_usage:
        return _expression_change(gene, q)
    measure = _MEASURES.get(gene.kind, f"{gene.noun} usage")
    changes = _feature_changes(gene)
    if np.isnan(q_value):
        untested = f"{gene.label} was not tested ({reason})"
        return f"{untested}; as measured, {changes}." if changes and reason == "no replicates" else f"{untested}."
    if not gene.hit:
        return f"{_no_hit(gene, measure, q)}{_level(gene, q)}."
    what = "switches its main isoform" if gene.row["switch"] and gene.kind == "transcript" else f"changes its {measure}"
    return f"{gene.label} {what} {_where(gene)} ({q_text(q_value)}){changes and ': '}{changes}{_level(gene, q)}."


def _no_hit(gene: Gene, measure: str, q: float) -> str:
    if gene.row["q_value"] <= q:
        return f"{gene.label} changes its {measure} ({q_text(gene.row['q_value'])}), but by less than the threshold"
    return f"{gene.label} shows no significant change in {measure} ({q_text(gene.row['q_value'])})"


def _where(gene: Gene) -> str:
    if gene.contrast.reference is not None:
        return f"from {gene.contrast.reference} to {gene.contrast.tested}"
    if gene.contrast.among:
        return "between the groups"
    columns, curve = gene.design.grouping.columns, gene.contrast.curve
    if curve and gene.contrast.name == curve.column:
        return f"over {curve.column}"
    if curve or len(columns) > 1:
        return f"in a way that depends on both {in_words([*columns, *([curve.column] if curve else [])])}"
    return f"with {gene.contrast.name}"


def _fold(log2_change: float) -> str:
    return f"{2 ** min(abs(log2_change), 30):,.1f}-fold"


def _level(gene: Gene, q: float) -> str:
    change, level_q = gene.row["log2_fold_change"], gene.row["expression_q_value"]
    if np.isnan(level_q):
        return ""
    if level_q > q:
        return "; its total expression does not clearly change"
    if gene.contrast.reference is None:
        return "; its total expression changes"
    return f"; its total expression {'rises' if change > 0 else 'falls'} {_fold(change)}"


def _expression_change(gene: Gene, q: float) -> str:
    change, q_value = gene.row["log2_fold_change"], gene.row["q_value"]
    if np.isnan(q_value):
        return f"{gene.label} was not tested ({gene.row['reason']})."
    if not gene.hit:
        return f"{_no_hit(gene, 'expression', q)}."
    if gene.kind != "gene":
        change = gene.features["log2_fold_change"].iat[gene.top_feature]
    how = "changes" if gene.contrast.reference is None else f"{'rises' if change > 0 else 'falls'} {_fold(change)}"
    if gene.kind == "gene":
        return f"The expression of {gene.label} {how} {_where(gene)} ({q_text(q_value)})."
    feature = f"{gene.noun} {gene.feature_labels[gene.top_feature]}"
    return f"{gene.label} changes in expression {_where(gene)} ({q_text(q_value)}): {feature} {how}."


def exchanged(delta: np.ndarray) -> tuple[int, int] | None:
    """Of a gene's isoforms, the one that loses most usage and the one that gains most."""
    delta = np.nan_to_num(delta)
    if not delta.min() < 0 < delta.max():
        return None
    return int(delta.argmin()), int(delta.argmax())


def exchanged_isoforms(gene: Gene) -> tuple[int, int] | None:
    return exchanged(gene.features["delta_usage"].to_numpy()) if gene.kind == "transcript" else None


def _feature_changes(gene: Gene) -> str:
    if gene.contrast.df == 1 and (pair := exchanged_isoforms(gene)):
        return f"{_feature_change(gene, pair[1])} while {_feature_change(gene, pair[0])}"
    top = gene.top_feature
    if np.isnan(gene.features["delta_usage"].iat[top]):
        return ""
    others = int(gene.feature_hits.sum() - gene.feature_hits[top])
    more = f", and {others} more {f'{gene.nouns} change' if others > 1 else f'{gene.noun} changes'}" if others else ""
    return f"{gene.noun_of(top)} {_feature_change(gene, top)}{more}"


def _feature_change(gene: Gene, feature: int) -> str:
    name = gene.feature_labels[feature]
    if feature in gene.spans and str(gene.spans[feature][1]) not in name:
        name += f" ({place(gene.chrom, *gene.spans[feature])})"
    before, after, delta = (
        float(gene.features[column].iat[feature]) for column in ("usage_reference", "usage_tested", "delta_usage")
    )
    if np.isnan(before):
        return f"{name} {_effect_in_words(gene, delta)}"
    unit = " inclusion" if gene.kind == "event" else ""
    if gene.contrast.reference is None:
        return f"{name} ranges from {percent(min(before, after))} to {percent(max(before, after))}{unit}"
    return f"{name} {'rises' if delta > 0 else 'falls'} from {percent(before)} to {percent(after)}{unit}"


def _effect_in_words(gene: Gene, delta: float) -> str:
    """For a slope, a curve or a difference of differences, which have no two usages to quote."""
    points, curve = f"{abs(100 * delta):.2g} percentage points", gene.contrast.curve
    if curve is None or gene.contrast.name != curve.column:
        return f"changes by {points} {'more' if delta > 0 else 'less'} than in the reference"
    moves = "rises" if delta > 0 else "falls"
    return f"{moves} by {points} for each unit" if gene.contrast.df == 1 else f"{moves} by up to {points}"


def switched_isoforms(gene: Gene) -> tuple[Isoform, Isoform] | None:
    """The isoforms that lose and gain usage, if the gene changes and their structures can be compared."""
    pair = exchanged_isoforms(gene) if gene.hit or gene.row["reason"] == "no replicates" else None
    known = {isoform.id: isoform for isoform in gene.drawn_isoforms}
    if pair is None or any(gene.feature_ids[feature] not in known for feature in pair):
        return None
    old, new = (known[gene.feature_ids[feature]] for feature in pair)
    return (old, new) if old.structure.strand == new.structure.strand else None


def describe_switch(gene: Gene) -> str | None:
    """What tells the isoform that gains usage from the one that loses it."""
    if (pair := switched_isoforms(gene)) is None:
        return None
    old, new = pair
    incomplete = old.structure.incomplete or new.structure.incomplete
    same = "differs only where a model is incomplete" if incomplete else "has the same exons"
    parts = _structure_changes(compare_structures(old.structure, new.structure)) or [same]
    coding = "" if incomplete else _coding_change(old, new)
    return f"Compared with {old.name}, {new.name} {in_words(parts)}. {coding}".strip()


def _structure_changes(differences: list[Difference]) -> list[str]:
    if len(differences) <= 4:
        return [_difference(difference) for difference in differences]
    kinds = Counter(EVENT_NAMES[difference.type] for difference in differences)
    tally = ", ".join(f"{name} ×{number}" if number > 1 else name for name, number in kinds.items())
    return [f"differs in {len(differences)} places ({tally})"]


def _difference(difference: Difference) -> str:
    more, size = difference.extra_bases > 0, f"{abs(difference.extra_bases):,} nt"
    change = f"{size} {'longer' if more else 'shorter'}" if difference.extra_bases else "same length"
    return {
        "SE": f"{'includes' if more else 'skips'} an exon of {size}",
        "MSE": f"{'includes' if more else 'skips'} several exons ({size})",
        "MXE": f"uses the other of two mutually exclusive exons ({change})",
        "A5": f"uses another 5′ splice site ({change})",
        "A3": f"uses another 3′ splice site ({change})",
        "RI": f"{'retains' if more else 'splices out'} an intron of {size}",
        "AF": "has another first exon",
        "AL": "has another last exon",
        "TSS": f"starts {size} {'earlier' if more else 'later'}",
        "TES": f"ends {size} {'later' if more else 'earlier'}",
        "complex": f"is spliced differently in a region ({change})",
    }[difference.type]


def _coding_change(old: Isoform, new: Isoform) -> str:
    before, after = old.structure.coding_length, new.structure.coding_length
    if not before and not after:
        return ""
    if not after or not before:
        text = "Only it has a known coding region" if after else "It has no known coding region"
    elif before == after:
        text = f"Both coding regions are {after:,} nt long"
    else:
        text = f"Its coding region is {after:,} nt instead of {before:,} nt"
    decay = {
        (False, True): ", and a junction after its stop codon makes nonsense-mediated decay likely",
        (True, False): ", and only the other is a likely target of nonsense-mediated decay",
        (True, True): ", and both are likely targets of nonsense-mediated decay",
    }
    return f"{text}{decay.get((old.structure.likely_nmd, new.structure.likely_nmd), '')}."
