"""The mechanisms and consequences between two isoforms. Nothing is claimed that an incomplete end could explain."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from dtu_engine.annotation.ends import POLYA_SITE_RADIUS, START_SITE_RADIUS
from dtu_engine.switches.changes import CHANGES, SAME
from dtu_engine.views.structures import Difference, Span, Structure, clip, compare_structures, own_spans

LEAST_UTR_CHANGE = 50
"""In bases. Annotated ends are not exact enough for less."""
LEAST_DISORDER_CHANGE = 30
"""In residues."""

_COLUMN_OF = {
    "SE": "skipping",
    "MSE": "skipping",
    "RI": "retention",
    "A5": "splice_site_5",
    "A3": "splice_site_3",
    "MXE": "exclusive_exons",
}


@dataclass(frozen=True)
class Form:
    """An isoform, or one of the two forms of an event in the context of an isoform."""

    structure: Structure
    facts: dict[str, Any]
    """Its row of `Isoforms.table`, with None for what is unknown."""
    domains: list[tuple[str, int, int]]
    """Name, and first and last residue."""

    @property
    def whole_protein(self) -> bool:
        """Whether it is known what it codes for from start to stop, be that nothing."""
        if self.facts["coding"]:
            return bool(self.facts["has_start_codon"] and self.facts["has_stop_codon"])
        return self.facts["coding"] is not None and not self.structure.incomplete


def compare_forms(old: Form, new: Form) -> dict[str, Any]:
    """The cells of a row of the switch table, for usage that moves from `old` to `new`."""
    before, after = old.structure, new.structure
    if before.strand != after.strand or old.facts["chrom"] != new.facts["chrom"]:
        return {}
    differences = [each for each in compare_structures(before, after) if _is_large_enough(each)]
    regions = [(each.start, each.end) for each in differences]
    return {
        "events": ";".join(dict.fromkeys(each.type for each in differences)),
        "regions_gained": regions_text(within(own_spans(after, before), regions)),
        "regions_lost": regions_text(within(own_spans(before, after), regions)),
        **_mechanisms(before, after, differences),
        **_consequences(old, new),
    }


def within(spans: list[Span], regions: list[Span]) -> list[Span]:
    return sorted({piece for region in regions for piece in clip(spans, region)})


def regions_text(spans: list[Span]) -> str:
    return ";".join(f"{start + 1}-{end}" for start, end in spans)


def parse_regions(text: str) -> list[Span]:
    """One-based regions with commas or semicolons between them, as zero-based spans."""
    pairs = (region.split("-") for region in text.replace(",", ";").split(";") if region)
    return [(int(start) - 1, int(end)) for start, end in pairs]


def _is_large_enough(difference: Difference) -> bool:
    return abs(difference.extra_bases) > {"TSS": START_SITE_RADIUS, "TES": POLYA_SITE_RADIUS}.get(difference.type, -1)


def _mechanisms(old: Structure, new: Structure, differences: list[Difference]) -> dict[str, str]:
    seen = defaultdict(set)
    for each in differences:
        if each.type in ("TSS", "AF"):
            seen["start_site"].add(new.is_before(new.first_base, old.first_base))
        elif each.type in ("TES", "AL"):
            seen["polya_site"].add(new.is_before(old.last_base, new.last_base))
        elif each.type == "MXE":
            first = each.end - 1 if new.strand == "-" else each.start
            seen["exclusive_exons"].add(new.offset(first) is not None)
        elif each.type in _COLUMN_OF:
            seen[_COLUMN_OF[each.type]].add(each.extra_bases > 0)
        else:
            for own, other in ((new, old), (old, new)):
                for span in clip(own_spans(own, other), (each.start, each.end)):
                    seen[_part_of_complex(span, own)].add(own is new)
    known = dict.fromkeys(_COLUMN_OF.values(), True) | {
        "start_site": not (old.incomplete_start or new.incomplete_start),
        "polya_site": not (old.incomplete_end or new.incomplete_end),
    }
    return {name: CHANGES[name].value(True in seen[name], False in seen[name]) for name in known if known[name]}


def _part_of_complex(span: Span, isoform: Structure) -> str:
    """The mechanism by which an isoform has one stretch of a complex change."""
    if span in isoform.exons:
        return "skipping"
    ends_exon = any(end == span[1] for _, end in isoform.exons)
    return "splice_site_5" if ends_exon == (isoform.strand != "-") else "splice_site_3"


def _consequences(old: Form, new: Form) -> dict[str, Any]:
    cells: dict[str, Any] = {}

    def compare(column: str, fact: str, least: int = 1) -> int | None:
        """Having less counts only in an isoform whose protein is whole."""
        if old.facts[fact] is None or new.facts[fact] is None:
            return None
        more = int(new.facts[fact]) - int(old.facts[fact])
        if (more <= 0 and not new.whole_protein) or (more >= 0 and not old.whole_protein):
            return None
        cells[column] = CHANGES[column].value(more >= least, more <= -least)
        return more

    compare("coding", "coding")
    compare("signal_peptide", "signal_peptide")
    compare("membrane_segments", "membrane_segments")
    compare("disorder", "disordered_residues", LEAST_DISORDER_CHANGE)
    if old.facts["coding"] and new.facts["coding"] and old.whole_protein and new.whole_protein:
        cells["cds_change"] = compare("cds", "cds_length")
        if not (old.structure.incomplete_start or new.structure.incomplete_start):
            cells["utr5_change"] = compare("utr5", "utr5_length", LEAST_UTR_CHANGE)
        # After an early stop codon all the rest is 3′ UTR, which would count every case of NMD a second time.
        if not any(form.structure.incomplete_end or form.facts["nmd"] for form in (old, new)):
            cells["utr3_change"] = compare("utr3", "utr3_length", LEAST_UTR_CHANGE)
    if None not in (decay := [_decay(old), _decay(new)]):
        cells["nmd"] = CHANGES["nmd"].value(decay == [False, True], decay == [True, False])
    return cells | _domain_changes(old, new)


def _decay(form: Form) -> bool | None:
    """A model that breaks off may have a further junction, and one without a frame an early stop that is not known."""
    if form.facts["nmd"]:
        return True
    return False if form.facts["coding"] and not form.structure.incomplete_end else None


def _domain_changes(old: Form, new: Form) -> dict[str, str]:
    if old.facts["domain_count"] is None or new.facts["domain_count"] is None:
        return {}
    before, after = (Counter(name for name, *_ in form.domains) for form in (old, new))
    gained = list((after - before).elements()) if old.whole_protein else []
    lost = list((before - after).elements()) if new.whole_protein else []
    value = CHANGES["domains"].value(bool(gained), bool(lost))
    if value == SAME and not (old.whole_protein and new.whole_protein):
        return {}
    return {"domains": value, "domains_gained": ";".join(gained), "domains_lost": ";".join(lost)}


def local_effects(old: Form, new: Form) -> dict[str, str]:
    """The cells `frame`, `early_stop` and `domains_hit`, for two forms that differ in one place."""
    coding = [form for form in (old, new) if form.facts["coding"]]
    spans = own_spans(old.structure, new.structure) + own_spans(new.structure, old.structure)
    if not coding or not spans:
        return {}
    start, end = min(spans)[0], max(spans)[1]
    cells = {"frame": "outside", "domains_hit": domains_at(coding, (start, end))}
    if any(form.structure.cds and form.structure.cds[0] < start and end < form.structure.cds[1] for form in coding):
        cells["frame"] = "broken" if (new.structure.length - old.structure.length) % 3 else "kept"
        if old.whole_protein and new.whole_protein and old.structure.cds and new.structure.cds:
            before, after = (cds[new.structure.strand != "-"] for cds in (old.structure.cds, new.structure.cds))
            earlier = new.structure.is_before
            cells["early_stop"] = CHANGES["early_stop"].value(earlier(after, before), earlier(before, after))
    return cells


def domains_at(forms: list[Form], region: Span) -> str:
    """The names of the domains that a region of the genome codes for a part of, or lies within."""
    hit = []
    for form in forms:
        for name, first, last in form.domains:
            spans = form.structure.of_residues(form.facts["first_codon"], first, last)
            if spans and spans[0][0] < region[1] and region[0] < spans[-1][1]:
                hit.append(name)
    return ";".join(dict.fromkeys(hit))
