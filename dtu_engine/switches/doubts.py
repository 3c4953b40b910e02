"""Why a hit may not be what it seems. A doubt changes no p-value; it is a mark that users can filter by."""

from typing import NamedTuple

from dtu_engine.views.structures import Structure, clip, own_spans

FEW_READS = 10
"""In a sample, on average."""
FEW_TELLING_READS = 5
JUNCTION_REACH = 75
"""The positions from which a short read crosses a junction."""


class Side(NamedTuple):
    name: str
    reads: float
    """Its mean in the group where it has most."""
    structure: Structure | None


def doubts(old: Side, new: Side, short_reads: bool) -> dict[str, str]:
    """The cells `doubtful` and `doubt`: the kinds of doubt, and the reasons in words."""
    found: dict[str, list[str]] = {"fragment": [], "few reads": [], "alike": []}
    for side in (new, old):
        if side.structure and side.structure.incomplete:
            found["fragment"].append(f"{side.name} is an incomplete model of {side.structure.length:,} nt.")
        if side.reads < FEW_READS:
            found["few reads"].append(f"{side.name} has only {side.reads:.2g} reads a sample.")
    if short_reads and old.structure and new.structure and not found["few reads"]:
        telling = old.reads * _telling_share(old.structure, new.structure)
        telling += new.reads * _telling_share(new.structure, old.structure)
        if telling < FEW_TELLING_READS:
            found["alike"].append(f"Only about {telling:.1f} reads a sample can tell the two isoforms apart.")
    return _cells(found)


def local_doubts(reads: float, fragment: bool) -> dict[str, str]:
    """The same for an event, exon or junction."""
    return _cells(
        {
            "fragment": ["One of its two exons is only where an incomplete model breaks off."] if fragment else [],
            "few reads": [f"It rests on only {reads:.2g} reads a sample."] if reads < FEW_READS else [],
        }
    )


def _cells(found: dict[str, list[str]]) -> dict[str, str]:
    return {
        "doubtful": ";".join(kind for kind, reasons in found.items() if reasons),
        "doubt": " ".join(reason for reasons in found.values() for reason in reasons),
    }


def _telling_share(isoform: Structure, other: Structure) -> float:
    """The share of an isoform's short reads that do not fit the other, if they lie evenly along it."""
    spans, length = own_spans(isoform, other), isoform.length
    ends = isoform.exons[0][0], isoform.exons[-1][1]
    # A read also tells if it only reaches into a stretch, which at an end of the isoform it can do from one side.
    positions = sum(end - start + JUNCTION_REACH * (start != ends[0] and end != ends[1]) for start, end in spans)
    for start, end in set(isoform.introns) - set(other.introns):
        if not clip(spans, (start - 1, end + 1)):
            positions += JUNCTION_REACH
    return min(positions / length, 1)
