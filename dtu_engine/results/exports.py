"""Files made from a whole result. They take much memory, so the server has them written with `run_apart`."""

from pathlib import Path
from typing import Literal

import numpy as np

from dtu_engine.counts import Counts
from dtu_engine.errors import InputError
from dtu_engine.results.file import open_result, read_result

ResultExport = Literal["anndata.h5ad", "filtered.gtf", "flattened.gff"]


def write_export(name: ResultExport, result_file: Path, target: Path) -> None:
    {"anndata.h5ad": _anndata, "filtered.gtf": _filtered_gtf, "flattened.gff": _bins}[name](result_file, target)


def _anndata(result_file: Path, target: Path) -> None:
    from dtu_engine.export.anndata import write_anndata

    write_anndata(read_result(result_file), target)


def _filtered_gtf(result_file: Path, target: Path) -> None:
    from dtu_engine.annotation.write import write_gtf

    result = open_result(result_file)
    if (annotation := result.annotation) is None:
        raise InputError("This analysis has no gene models. Import its dataset with an annotation.")
    write_gtf(annotation.without(result.dropped_isoforms), target)


def _bins(result_file: Path, target: Path) -> None:
    from dtu_engine.counting.gff import write_flattened_gff

    result = open_result(result_file)
    features = result.table("features")[result.part("columns")["counts"]]
    if "start" not in features:
        raise InputError("This analysis's features have no coordinates, so there are no bins to write.")
    write_flattened_gff(Counts(features, (), np.empty((len(features), 0)), result.record.feature_kind), target)
