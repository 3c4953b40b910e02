"""Sample names from file paths, and the groups that such names suggest."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dtu_engine.io.files import plain_name

_TOOL_ENDINGS = re.compile(
    r"""(?:(?:^|[._-])(?:
        bam|sam|cram|txt|tsv|csv|tab|sf|h5|ctab|quant|quants|results|fastq|fq|out|xlsx
        |(?:junctions\.)?bed$|junc|matrix\.mtx|(?:filtered|raw)_feature_bc_matrix|^outs
        |sorted|sort|markdup|dedup|umi_dedup|sortedByCoord|genome|isoforms|abundance|t_data|ballgown|accepted_hits
        |counts?|transcript_counts|featurecounts|dexseq|htseq|salmon|kallisto
        |QC\.(?:exonCounts|spliceJunction).*
    )|[._-]?(?-i:Aligned|SJ))+$""",
    re.VERBOSE | re.IGNORECASE,
)
_MATE = re.compile(r"(?:[._-]R?|(?<=\d)R)([12])(?:_001|_val_[12])?(?:[._]trimmed)?\.f(?:ast)?q$", re.IGNORECASE)
_LANE = re.compile(r"(?:_S\d+)?_L\d{3}$")
_REPLICATE = re.compile(r"[._ -]*(?:(?<![a-z])(?:replicate|rep|r|br))?[._ -]*\d+$|[._ -][a-h]$", re.IGNORECASE)


def tool_free(name: str) -> str:
    """A file's name without what tools add to a sample's."""
    return _TOOL_ENDINGS.sub("", name)


def file_samples(paths: Sequence[Path]) -> dict[str, list[Path]]:
    return {name: [path] for name, path in zip(sample_names(paths), paths, strict=True)}


def sample_names(paths: Sequence[Path]) -> list[str]:
    """Distinct names: the file's name without what tools add, or else as many folder names as it takes."""
    steps = [
        [short for part in (*path.parent.parts, plain_name(path)) if (short := _TOOL_ENDINGS.sub("", part).strip("/"))]
        for path in paths
    ]
    while len(paths) > 1 and all(len(parts) > 1 for parts in steps) and len({parts[-1] for parts in steps}) == 1:
        steps = [parts[:-1] for parts in steps]
    for depth in range(1, max(map(len, steps), default=0) + 1):
        names = ["_".join(dict.fromkeys(parts[-depth:])) for parts in steps]
        if len(set(names)) == len(names) and all(names):
            return names
    return [path.as_posix() for path in paths]


def mate_of(path: Path) -> tuple[Path, int]:
    """A FASTQ file's path without the mark of its mate, and that mate: 1, 2, or 0 for none."""
    found = _MATE.search(plain_name(path))
    return (path.with_name(f"{plain_name(path)[: found.start()]}.fq"), int(found[1])) if found else (path, 0)


def fastq_samples(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Put the mates and lanes of each sample together."""
    mates: dict[Path, list[int]] = {}
    for path in paths:
        mates.setdefault(mate_of(path)[0], []).append(mate_of(path)[1])
    # In wt_1, wt_2, wt_3 the numbers are replicates, not mates.
    with_third = {found[1] for path in paths if (found := re.match(r"(.*)[_-]3\.", path.name))}
    groups: dict[Path, list[Path]] = {}
    for path in sorted(paths):
        base = mate_of(path)[0]
        is_mate = (sorted(mates[base]) == [1, 2] and base.stem not in with_third) or "_R1" in path.name
        name = _LANE.sub("", Path(plain_name(base if is_mate else path)).stem)
        groups.setdefault(path.with_name(f"{name}.fq"), []).append(path)
    return dict(zip(sample_names(list(groups)), groups.values(), strict=True))


def suggest_groups(names: Sequence[str], paths: Sequence[Path] = ()) -> list[str]:
    """Groups that the names or folders suggest, each with two samples or more; empty texts if there are none."""
    words = [re.split(r"[._ -]+", name) for name in names]
    candidates, stems = [], []
    for side in (slice(None), slice(None, None, -1)):
        for column in zip(*(parts[side] for parts in words), strict=False):
            candidates += [[word if not word.isdigit() else "" for word in column]]
            stems += [[re.split(r"\d", word.lstrip("0123456789"))[0] for word in column]]
    candidates += stems
    candidates += [list(folders) for folders in zip(*(path.parent.parts for path in paths), strict=False)]
    # Of a donor and a treatment, the treatment has fewer levels.
    for groups in [
        [_REPLICATE.sub("", name) for name in names],
        *sorted(candidates, key=lambda found: len(set(found))),
    ]:
        sizes = Counter(groups)
        is_replicate = all(re.fullmatch(r"(?i)(replicate|rep|r)\d+|[SED]RR\d*", group) for group in sizes)
        if "" not in sizes and len(sizes) > 1 and min(sizes.values()) > 1 and not is_replicate:
            return groups
    return [""] * len(names)
