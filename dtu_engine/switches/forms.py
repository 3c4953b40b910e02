"""The two forms of an event, exon or junction, in the context of one whole isoform.

The isoforms that have either form mostly differ elsewhere too, which would be taken for the event's doing. So one
isoform is the template, and the other form is that same isoform with this one place changed.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dtu_engine.switches.compare import parse_regions, within
from dtu_engine.views.structures import Span, Structure, clip, compare_structures, own_spans, private_spans


class Place(NamedTuple):
    """The bases that only the form with the feature has, and those that only the other form has."""

    included: list[Span]
    excluded: list[Span]
    terminal: bool = False


class Forms(NamedTuple):
    template: int
    """Its position among the isoforms."""
    included: Structure
    excluded: Structure


def two_forms(feature: dict[str, Any], is_junction: bool, isoforms: Sequence[Structure]) -> Forms | None:
    """`isoforms` are those of the gene, the best template first. None if they do not show what the other form is."""
    span, kind = (feature["start"], feature["end"]), feature.get("feature_type")
    introns = _introns(feature)
    if kind in ("SE", "RI", "A5", "A3"):
        place: Place | None = Place([span], [])
    elif kind == "MXE":
        exons = [(pair[0][1], pair[1][0]) for pair in map(sorted, introns) if len(pair) == 2]
        place = Place([exons[0]], [exons[1]]) if len(exons) == 2 else None
    elif kind in ("AF", "AL"):
        first, second = _with_terminal_exon(introns, isoforms)
        place = Place([first[0][1]], [second[0][1]], True) if first and second else None
    else:
        place = _against_other_isoform(span, is_junction, isoforms)
    if place is None:
        return None
    # An isoform with the very junctions of a form is better than one that only has room for it.
    exact = [at for at, each in enumerate(isoforms) if any(own and set(own) <= set(each.introns) for own in introns)]
    for at in [*exact, *range(len(isoforms))]:
        isoform = isoforms[at]
        if other := _exchanged(isoform, place.included, place.excluded, place.terminal):
            return Forms(at, isoform, other)
        if other := _exchanged(isoform, place.excluded, place.included, place.terminal):
            return Forms(at, other, isoform)
    return None


def is_foreign(feature: dict[str, Any], isoforms: Sequence[Structure]) -> bool:
    """Whether no splice site of an event is one of its gene's, as when it comes from another build of the genome."""
    sites = {site for introns in _introns(feature) for intron in introns for site in intron}
    return bool(sites) and not any(sites.intersection(intron) for each in isoforms for intron in each.introns)


def rests_on_fragment(feature: dict[str, Any], isoforms: Sequence[Structure]) -> bool:
    """Whether one form of an alternative first or last exon is only where incomplete models break off."""
    return feature.get("feature_type") in ("AF", "AL") and any(
        own
        and all(each.incomplete_start if feature["feature_type"] == "AF" else each.incomplete_end for each, _ in own)
        for own in _with_terminal_exon(_introns(feature), isoforms)
    )


def _introns(feature: dict[str, Any]) -> list[list[Span]]:
    return [parse_regions(feature.get(f"{form}_introns", "")) for form in ("inclusion", "exclusion")]


def _with_terminal_exon(introns: list[list[Span]], isoforms: Sequence[Structure]) -> list[list[tuple[Structure, Span]]]:
    """For each form, the isoforms whose outermost intron is its own, with the exon beyond that."""
    if not all(introns):
        return [[], []]
    side = 0 if introns[0][0][1] == introns[1][0][1] else -1
    spliced = [each for each in isoforms if len(each.exons) > 1]
    return [[(each, each.exons[side]) for each in spliced if each.introns[side] == own[0]] for own in introns]


def _against_other_isoform(span: Span, is_junction: bool, isoforms: Sequence[Structure]) -> Place | None:
    """What tells the best isoform with a bin from the best without it, there. An exon that all have is left out."""
    has = [span in each.introns if is_junction else each.bases_in(*span) > 0 for each in isoforms]
    if not any(has):
        return None
    one = isoforms[has.index(True)]
    for other in (each for each, has_it in zip(isoforms, has, strict=True) if not has_it):
        for found in compare_structures(other, one):
            if found.start <= span[1] and span[0] <= found.end and found.type != "complex":
                region = [(found.start, found.end)]
                own, others = within(own_spans(one, other), region), within(own_spans(other, one), region)
                if is_junction or clip(own, span):
                    return Place(own, others, found.type in ("TSS", "TES", "AF", "AL"))
    return Place([span], []) if not is_junction and span in one.exons[1:-1] else None


def _exchanged(isoform: Structure, lose: list[Span], gain: list[Span], terminal: bool) -> Structure | None:
    """The isoform with the bases of `gain` in place of those of `lose`; None if it has no such place."""
    if any(isoform.bases_in(start, end) < end - start for start, end in lose):
        return None
    if any(isoform.bases_in(*span) for span in gain):
        return None
    changed = sorted(lose + gain)
    exons = _joined(private_spans(isoform, Structure(changed)))
    if not exons:
        return None
    kept = _joined(private_spans(isoform, Structure(lose)))
    inside = bool(kept) and kept[0][0] < changed[0][0] and changed[-1][1] < kept[-1][1]
    outside = bool(kept) and (changed[-1][1] <= kept[0][0] or kept[-1][1] <= changed[0][0])
    if not (outside if terminal else inside):
        return None
    return Structure(exons, isoform.strand, None, isoform.incomplete_start, isoform.incomplete_end)


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        joined.append((joined.pop()[0] if joined and joined[-1][1] == start else start, end))
    return joined
