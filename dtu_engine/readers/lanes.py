"""Lanes and runs of one library. They are added up, since as samples they would pass for replicates."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from dtu_engine.errors import Note, listing
from dtu_engine.import_report import SampleReport
from dtu_engine.inputs import Lanes
from dtu_engine.io.table import name_key
from dtu_engine.readers.questions import Question

WRITTEN_NAME = "sample as written"
"""The column that keeps a lane's own name once `sample` names its library."""

_LANE = re.compile(r"(?:_S\d+(?=_L\d{3}))?[._ -](?:L|lane|run)[._ -]?\d{1,3}(?:_R1)?(?:_001)?$", re.IGNORECASE)
_FASTQ = re.compile(r"\.f(ast)?q(\.gz)?$", re.IGNORECASE)
_ILLUMINA_LANE = re.compile(r"_L00\d")
_TECHNICAL = re.compile(
    r"(seq|sequencing)?(lane|run|flowcell|techrep|technicalreplicate|unit)(id|name|number|date)?|(note|remark|comment)s?"
)


def library_of(name: str) -> str:
    """A name without its mark of a lane or run: `wt1` for `wt1_S3_L002`."""
    return _LANE.sub("", name) or name


def differing(rows: pd.DataFrame, libraries: pd.Series) -> list[str]:
    """The columns in which some library's rows differ."""
    levels = rows.drop(columns=["sample", "path", "path_2"], errors="ignore").groupby(libraries.to_numpy()).nunique()
    return [str(name) for name in levels if levels[name].max() > 1]


def is_of_lane(column: pd.Series) -> bool:
    """Whether a column describes the sequencing and not the sample: by its name, or as an ID of each row."""
    name = name_key(str(column.name))
    return name != "condition" and bool(_TECHNICAL.fullmatch(name) or column.is_unique)


def join_by_names(rows: pd.DataFrame, lanes: Lanes, where: str) -> pd.DataFrame:
    """Give rows such as `wt1_L001` and `wt1_L002` the one name `wt1`, once the user has confirmed it."""
    names = rows["sample"]
    libraries = names.map(library_of)
    if lanes == "keep" or libraries.is_unique:
        return rows
    # Larval stages L1 and L2 are named like lanes, but another column tells them apart.
    described = [name for name in differing(rows, libraries) if not is_of_lane(rows[name])]
    kinds = rows[described].assign(library=libraries).drop_duplicates()["library"].value_counts()
    is_lane = (libraries.map(kinds) == 1) & (names.groupby(libraries).transform("nunique") > 1)
    if not is_lane.any():
        return rows
    if lanes == "add":
        return rows.assign(sample=libraries.where(is_lane, names), **{WRITTEN_NAME: names})
    is_whole_group = "condition" in rows and libraries.nunique() == rows["condition"].nunique()
    if is_whole_group and not names.str.contains(_ILLUMINA_LANE.pattern).any():
        return rows  # In wt_L1, wt_L2 against ko_L1, ko_L2, the numbers are all that there is of replicates.
    example = names[libraries == libraries[is_lane].iloc[0]].unique()
    raise Question(
        f"{where}: {listing(example, 4)} are named like lanes or runs of one library. Taken as replicates, lanes "
        "make many false calls. Add them up (--lanes add), or keep them if each is a library of its own "
        "(--lanes keep).",
        "lanes",
    )


def find_lanes(
    rows: pd.DataFrame, paths: Mapping[str, list[str]], names: Sequence[str]
) -> tuple[dict[str, list[str]], str]:
    """For the samples that are found among `names`, the names of their lanes; and the column that gave them."""
    known, samples = set(names), rows["sample"]
    for column in sorted(rows, key=lambda name: name not in (WRITTEN_NAME, "sample")):
        if rows[column].is_unique and known.issuperset(rows[column]):
            found: dict[str, list[str]] = {}
            for sample, name in zip(samples.tolist(), rows[column].tolist(), strict=True):
                found.setdefault(sample, []).append(name)
            return found, "sample" if column == WRITTEN_NAME else column
    needed = Counter(samples)
    needed |= Counter({sample: len(own) for sample, own in paths.items() if not _FASTQ.search(own[0])})
    # All files may end alike, as in wt1.chr10 and ko1.chr10.
    for ending in {name[len(samples.iloc[0]) :] for name in names if name.startswith(samples.iloc[0])}:
        is_shared = ending.startswith((".", "_", "-")) and all(name.endswith(ending) for name in names)
        if is_shared and max(needed.values()) == 1 and known.issuperset(samples + ending):
            return {sample: [sample + ending] for sample in samples}, "sample"
    by_library: dict[str, list[str]] = {}
    for name in names:
        if name not in needed:
            by_library.setdefault(library_of(name), []).append(name)
    found = {sample: [sample] if sample in known else by_library.get(sample, []) for sample in needed}
    # A sheet may list the lanes' reads, where a pipeline has already merged them under the sample's name.
    merged = known if paths else set()
    return {sample: own for sample, own in found.items() if len(own) >= needed[sample] or sample in merged}, "sample"


def lane_names(lanes: Mapping[str, Sequence[object]]) -> dict[str, list[str]]:
    """For each sample, a name for each of its lanes."""
    return {
        sample: [sample] if len(own) == 1 else [f"{sample} (lane {number + 1})" for number in range(len(own))]
        for sample, own in lanes.items()
    }


def lanes_note(samples: Sequence[SampleReport]) -> list[Note]:
    several = {report.sample: report.lanes for report in samples if report.lanes > 1}
    text = f"{sum(several.values()):,} lanes or runs were added up, as the samples {listing(several)}."
    return [Note(text=text)] if several else []
