"""BAM, SAM and CRAM files. The package `counting` reads them."""

import re
from collections.abc import Sequence
from pathlib import Path

from dtu_engine.inputs import ReadOptions
from dtu_engine.readers.format import Format, Head, Rank
from dtu_engine.readers.naming import file_samples, tool_free

_STAGES = ("dedup", "markdup", "sort")
"""A pipeline may keep a sample's file from each stage. The last stage comes first."""


def _recognise(head: Head) -> object:
    # A file that only has the name is taken too, as the reader explains what is wrong with it.
    return re.match(rb"BAM\x01|CRAM|@(HD|SQ|PG|RG|CO)\t", head.start) or head.is_named(r"\.(bam|sam|cram)$")


def _last_stages(paths: Sequence[Path]) -> dict[str, list[Path]]:
    def stage(path: Path) -> int:
        return next((number for number, word in enumerate(_STAGES) if word in path.name.lower()), len(_STAGES))

    best: dict[tuple[Path, str], Path] = {}
    for path in sorted(paths, key=stage):
        best.setdefault((path.parent, tool_free(path.name)), path)
    kept = set(best.values())
    return file_samples([path for path in paths if path in kept])


def _check(samples: dict[str, list[Path]], options: ReadOptions) -> None:
    from dtu_engine.counting.alignments import check_alignments

    check_alignments(samples, None)
    if options.assemble:
        from dtu_engine.assembly.stringtie import find_stringtie

        find_stringtie()


ALIGNMENTS = Format(
    "alignments",
    "alignments",
    "sample",
    _recognise,
    rank=Rank.ALIGNED,
    options=("strand", "force_strand", "min_mapq", "assemble"),
    name_files=_last_stages,
    check=_check,
)
