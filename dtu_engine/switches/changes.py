"""The mechanisms and consequences of a switch. Each is a column that says what is true of the isoform that gains."""

from typing import Literal, NamedTuple

from dtu_engine.errors import InputError, listing

SAME = "same"
BOTH = "both"
"""It changes in both directions, at different places. An empty cell means that it is not known."""


class Change(NamedTuple):
    group: Literal["mechanism", "consequence"]
    label: str
    up: str
    down: str
    """The values for the two directions."""

    def value(self, up: bool, down: bool) -> str:
        if up:
            return BOTH if down else self.up
        return self.down if down else SAME

    def words(self, value: str) -> str:
        """Such as `3′ UTR shorter`."""
        return f"{self.label} {f'{self.up} and {self.down}' if value == BOTH else value}"


CHANGES = {
    "nmd": Change("consequence", "NMD", "gained", "lost"),
    "coding": Change("consequence", "coding potential", "gained", "lost"),
    "domains": Change("consequence", "domain", "gained", "lost"),
    "signal_peptide": Change("consequence", "signal peptide", "gained", "lost"),
    "membrane_segments": Change("consequence", "membrane segment", "gained", "lost"),
    "disorder": Change("consequence", "disordered region", "gained", "lost"),
    "early_stop": Change("consequence", "early stop codon", "gained", "lost"),
    "cds": Change("consequence", "coding region", "longer", "shorter"),
    "utr5": Change("consequence", "5′ UTR", "longer", "shorter"),
    "utr3": Change("consequence", "3′ UTR", "longer", "shorter"),
    "start_site": Change("mechanism", "start site", "upstream", "downstream"),
    "polya_site": Change("mechanism", "poly(A) site", "distal", "proximal"),
    "skipping": Change("mechanism", "exon", "included", "skipped"),
    "retention": Change("mechanism", "intron", "retained", "spliced"),
    "splice_site_5": Change("mechanism", "5′ splice site", "downstream", "upstream"),
    "splice_site_3": Change("mechanism", "3′ splice site", "upstream", "downstream"),
    "exclusive_exons": Change("mechanism", "exclusive exon", "upstream", "downstream"),
}

FILTERS = {
    **{name: change.label for name, change in CHANGES.items()},
    **{f"{name}={value}": change.words(value) for name, change in CHANGES.items() for value in change[2:]},
    "frame=kept": "frame kept",
    "frame=broken": "frame broken",
}
"""What switches can be chosen by, with its words. A name alone stands for any change of that column."""


def parse_filter(text: str) -> tuple[str, list[str]]:
    """The column and the values that pass."""
    if text not in FILTERS:
        raise InputError(f"Cannot filter switches by '{text}'. Choose from {listing(FILTERS, len(FILTERS))}.")
    name, _, value = text.partition("=")
    return name, [value, BOTH] if value else [CHANGES[name].up, CHANGES[name].down, BOTH]
