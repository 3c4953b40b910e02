"""kallisto's `abundance.tsv` or `.h5`, and the `abundance_N.tsv` of `quant-tcc`."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError
from dtu_engine.import_report import SampleReport
from dtu_engine.io.files import beside, plain_name, read_head
from dtu_engine.readers import bootstraps
from dtu_engine.readers.estimates import MAX_COUNT, Estimates
from dtu_engine.readers.format import Format, Head, Rank, Reading
from dtu_engine.readers.hdf5 import DAMAGE, node, vector
from dtu_engine.readers.naming import file_samples
from dtu_engine.readers.quantifiers import check_complete, finish, is_alone, read_columns, run_facts, whole

_HEADER = ("target_id", "eff_length", "est_counts", "tpm")
_PEEKED_ROWS = 200


def _recognise(head: Head) -> bool:
    return head.path.suffix == ".h5" and "_bc_matrix" not in head.name if head.is_hdf5 else head.has(*_HEADER)


def _name_files(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Where a sample has both forms, the HDF5 file is read."""
    known = set(paths)
    return file_samples([path for path in paths if path.suffix == ".h5" or _as_hdf5(path) not in known])


def _as_hdf5(path: Path) -> Path:
    return path.with_name(plain_name(path).removesuffix(".tsv") + ".h5")


def read_kallisto(path: Path, reading: Reading) -> Estimates:
    if read_head(path, 4).startswith(b"\x89HDF"):
        return _read_hdf5(path, reading.peek)
    _, sample = read_columns(path, reading, "target_id", reads="est_counts", abundance="tpm", length="eff_length")
    ids, h5, replicates = sample.features["feature_id"], _as_hdf5(path), _text_bootstraps(path)
    if reading.peek:
        has_any = "variance" in _read_hdf5(h5, True).arrays if h5.is_file() else len(replicates) > 1
        return finish(sample, 0, np.zeros(len(ids)) if has_any else None)
    facts = run_facts(beside(path, "run_info.json")) if is_alone(path, "abundance.tsv") else {}
    check_complete(path, sample, whole(facts, "n_targets"))
    if h5.is_file():
        full = _read_hdf5(h5, False)
        sample.reports[0].fragment_lengths = full.reports[0].fragment_lengths
        variance = full.arrays["variance"][:, 0] if "variance" in full.arrays else None
        variance = bootstraps.in_order(variance, full.features["feature_id"], ids, h5)
    else:
        variance = bootstraps.kallisto_text_variance(replicates, ids, path.parent)
    return finish(sample, whole(facts, "n_processed"), variance)


def _text_bootstraps(path: Path) -> list[Path]:
    """`bs_abundance_7.tsv` belongs to `abundance.tsv`, and `bs_abundance_2_7.tsv` to `abundance_2.tsv`."""
    stem = "abundance" if is_alone(path, "abundance.tsv") else Path(plain_name(path)).stem
    own = re.compile(rf"bs_{re.escape(stem)}_\d+\.tsv(\.gz)?")
    found = {plain_name(file): file for file in sorted(path.parent.glob("bs_*")) if own.fullmatch(file.name)}
    return list(found.values())


def _read_hdf5(path: Path, peek: bool) -> Estimates:
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            rows = slice(_PEEKED_ROWS if peek else None)
            ids = pd.Series([name.decode() for name in vector(file, "aux/ids")[rows].tolist()], dtype="str")
            reads, length = (vector(file, name)[rows].astype(float) for name in ("est_counts", "aux/eff_lengths"))
            if not (len(ids) == len(reads) == len(length) and 0 <= reads.min() <= reads.max() < MAX_COUNT):
                raise ValueError("est_counts")
            if not 0 < length.min() <= length.max() < MAX_COUNT:
                raise ValueError("eff_lengths")
            rounds = node(file, "bootstrap") if "bootstrap" in list(file) else {}
            replicates = (vector(rounds, name)[rows] for name in list(rounds)[: 2 if peek else None])
            variance = bootstraps.variance_of(replicates, len(ids), path)
            aux = node(file, "aux")
            extras = {name: vector(aux, name) for name in ("num_processed", "fld") if name in list(aux)}
            processed = int(extras.get("num_processed", [0])[0])
            fragments = extras["fld"][:10_000].astype(float).tolist() if "fld" in extras else None
    except DAMAGE:
        raise InputError(f"{path} is damaged, or no kallisto result. Copy it again, or use abundance.tsv.") from None
    rate = reads / length
    arrays = {"reads": reads, "abundance": rate * 1e6 / (rate.sum() or 1), "length": length}
    report = SampleReport(sample="", files=[str(path)], fragment_lengths=fragments)
    columns = {name: values[:, None] for name, values in arrays.items()}
    sample = Estimates(pd.DataFrame({"feature_id": ids}), columns, [report], "transcript", False)
    return finish(sample, processed, variance)


KALLISTO = Format(
    "kallisto",
    "kallisto",
    "sample",
    _recognise,
    read_kallisto,
    "transcript",
    Rank.QUANTIFIED,
    _HEADER,
    ("scaling",),
    name_files=_name_files,
)
