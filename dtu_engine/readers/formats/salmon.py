"""salmon's `quant.sf`, with the record of the run and any bootstraps in `aux_info`."""

from pathlib import Path

import numpy as np

from dtu_engine.io.files import beside, read_bytes
from dtu_engine.readers import bootstraps
from dtu_engine.readers.estimates import Estimates
from dtu_engine.readers.format import Format, Rank, Reading
from dtu_engine.readers.quantifiers import check_complete, finish, is_alone, read_columns, run_facts, whole

_HEADER = ("Name", "EffectiveLength", "TPM", "NumReads")


def _read(path: Path, reading: Reading) -> Estimates:
    _, sample = read_columns(path, reading, "Name", reads="NumReads", abundance="TPM", length="EffectiveLength")
    if not is_alone(path, "quant.sf"):
        return finish(sample)
    aux = next((folder for name in ("aux_info", "aux") if (folder := path.parent / name).is_dir()), path.parent)
    if reading.peek:
        return finish(
            sample, 0, np.zeros(len(sample.features)) if (aux / "bootstrap/bootstraps.gz").is_file() else None
        )
    facts = run_facts(beside(aux / "x", "meta_info.json"))
    report = sample.reports[0]
    if isinstance(types := facts.get("library_types"), list) and types and isinstance(library := types[0], str):
        report.layout = "paired" if library[:1] in "IOM" else "single"
        report.strand = {"F": "forward", "R": "reverse"}.get(library[-1:], "none")
    if lengths := beside(aux / "x", "fld"):
        data = read_bytes(lengths, 10**6)
        report.fragment_lengths = np.frombuffer(data, "<i4", len(data) // 4).astype(float).tolist()
    ids = sample.features["feature_id"]
    variance = bootstraps.salmon_variance(aux / "bootstrap", whole(facts, "num_bootstraps"), ids)
    check_complete(path, sample, whole(facts, "num_valid_targets"))
    return finish(sample, whole(facts, "num_processed"), variance)


SALMON = Format(
    "salmon",
    "salmon",
    "sample",
    lambda head: head.has(*_HEADER),
    _read,
    "transcript",
    Rank.QUANTIFIED,
    _HEADER,
    ("scaling",),
)
