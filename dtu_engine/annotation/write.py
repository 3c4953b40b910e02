"""Gene models as GTF."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from dtu_engine.annotation.models import Annotation

_ATTRIBUTES = ("gene_id", "transcript_id", "gene_name", "transcript_name", "gene_biotype", "transcript_biotype")
_UNSAFE = str.maketrans({'"': "'", "\t": " ", "\n": " ", "\r": " "})


def write_gtf(annotation: Annotation, path: Path) -> None:
    """Write transcript, exon and CDS rows (stop codon included), gzipped if the name ends in .gz."""
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "wt", encoding="utf-8", newline="\n") as file:
        file.writelines(_lines(annotation))


def _lines(annotation: Annotation) -> Iterator[str]:
    for row, transcript in enumerate(annotation.transcripts.to_dict("records")):
        attributes = " ".join(
            f'{key} "{transcript[key].translate(_UNSAFE)}";' for key in _ATTRIBUTES if transcript[key]
        )
        attributes += "".join(f' tag "{tag}";' for tag in transcript.get("tags", "").split(",") if tag)
        if level := transcript.get("support_level"):
            attributes += f' transcript_support_level "{level}";'
        exons = annotation.exons(row)
        parts = [("transcript", exons[0][0], exons[-1][1], "."), *(("exon", start, end, ".") for start, end in exons)]
        coded = -transcript.get("cds_phase", 0)
        for start, end in reversed(exons) if transcript["strand"] == "-" else exons:
            start, end = max(start, transcript["cds_start"]), min(end, transcript["cds_end"])
            if start < end:
                parts.append(("CDS", start, end, str(-coded % 3)))
                coded += end - start
        for kind, start, end, frame in parts:
            cells = transcript["chrom"], "dtu", kind, start + 1, end, ".", transcript["strand"], frame, attributes
            yield "\t".join(map(str, cells)) + "\n"
