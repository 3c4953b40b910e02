"""One sample's transcript estimates from salmon, kallisto, RSEM, StringTie or oarfish."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.errors import InputError, Note
from dtu_engine.import_report import SampleReport
from dtu_engine.inputs import ReadOptions
from dtu_engine.io.files import beside, plain_name, read_bytes, read_head
from dtu_engine.io.table import Table, read_table
from dtu_engine.readers import bootstraps
from dtu_engine.readers.estimates import MAX_COUNT, Estimates, read_counts, read_spans

ASSIGNED = "Assigned to transcripts"
MAX_TRANSCRIPTS = 10_000_000


def _columns(path: Path, id_column: str, **names: str) -> tuple[Table, Estimates]:
    """The table, and its named columns as the arrays of one sample."""
    table = read_table(path, (id_column, *names.values()))
    values = read_counts(table, [table.require(name) for name in names.values()])
    arrays = {name: values[:, at, None] for at, name in enumerate(names)}
    features = pd.DataFrame({"feature_id": table.text(table.require(id_column))})
    return table, Estimates(features, arrays, [SampleReport(sample="", file=str(path))], "transcript", False)


def _finish(sample: Estimates, processed: int = 0, variance: np.ndarray | None = None) -> Estimates:
    assigned = float(sample.arrays["reads"].sum())
    lost = {"Not assigned": float(round(processed - assigned))} if processed > assigned else {}
    sample.reports[0].reads = {ASSIGNED: assigned} | lost
    if variance is not None:
        sample.arrays["variance"] = variance[:, None]
    return sample


def _run_facts(path: Path | None) -> dict[str, Any]:
    """A tool's JSON record of its run. It only adds detail, so a missing or broken one counts as empty."""
    try:
        facts = json.loads(read_bytes(path, 10**7)) if path else {}
    except (ValueError, RecursionError):
        return {}
    return facts if isinstance(facts, dict) else {}


def _whole(facts: dict[str, Any], name: str) -> int:
    return value if isinstance(value := facts.get(name), int) and 0 <= value < MAX_COUNT else 0


def _check_complete(path: Path, sample: Estimates, declared: int) -> None:
    if declared > (rows := len(sample.features)):
        text = f"{path} has {rows:,} transcripts, where its run reported {declared:,}. Was it cut short or filtered?"
        sample.notes.append(Note(text=text, level="warning"))


def salmon_aux(path: Path) -> Path:
    return next((folder for name in ("aux_info", "aux") if (folder := path.parent / name).is_dir()), path.parent)


def read_salmon(path: Path, options: ReadOptions) -> Estimates:
    _, sample = _columns(path, "Name", reads="NumReads", abundance="TPM", length="EffectiveLength")
    aux = salmon_aux(path)
    facts = _run_facts(beside(aux / "x", "meta_info.json"))
    report = sample.reports[0]
    if isinstance(types := facts.get("library_types"), list) and types and isinstance(library := types[0], str):
        report.layout = "paired" if library[:1] in "IOM" else "single"
        report.strand = {"F": "forward", "R": "reverse"}.get(library[-1:], "none")
    if lengths := beside(aux / "x", "fld"):
        data = read_bytes(lengths, 10**6)
        report.fragment_lengths = np.frombuffer(data, "<i4", len(data) // 4).astype(float).tolist()
    ids = sample.features["feature_id"]
    variance = bootstraps.salmon_variance(aux / "bootstrap", _whole(facts, "num_bootstraps"), ids)
    _check_complete(path, sample, _whole(facts, "num_valid_targets"))
    return _finish(sample, _whole(facts, "num_processed"), variance)


def read_kallisto(path: Path, options: ReadOptions) -> Estimates:
    if read_head(path, 4).startswith(b"\x89HDF"):
        return _read_kallisto_h5(path)
    _, sample = _columns(path, "target_id", reads="est_counts", abundance="tpm", length="eff_length")
    facts, ids = _run_facts(beside(path, "run_info.json")), sample.features["feature_id"]
    _check_complete(path, sample, _whole(facts, "n_targets"))
    if h5 := beside(path, plain_name(path).removesuffix(".tsv") + ".h5"):
        full = _read_kallisto_h5(h5)
        sample.reports[0].fragment_lengths = full.reports[0].fragment_lengths
        variance = full.arrays["variance"][:, 0] if "variance" in full.arrays else None
        variance = bootstraps.in_order(variance, full.features["feature_id"], ids, h5)
    else:
        variance = bootstraps.kallisto_text_variance(path.parent, ids)
    return _finish(sample, _whole(facts, "n_processed"), variance)


def _read_kallisto_h5(path: Path) -> Estimates:
    import h5py

    def node(name: str) -> Any:
        # HDF5 can point into other files; kallisto never does.
        found = file
        for step in name.split("/"):
            if not isinstance(found.get(step, getlink=True), h5py.HardLink):
                raise KeyError(name)
            found = found[step]
        return found

    def array(name: str) -> np.ndarray:
        data = node(name)
        if data.external or data.is_virtual or data.ndim != 1 or data.size > MAX_TRANSCRIPTS or data.nbytes > 2e9:
            raise ValueError(name)
        return data[:]

    try:
        with h5py.File(path, "r", locking=False) as file:
            ids = pd.Series([name.decode() for name in array("aux/ids").tolist()], dtype="str")
            reads, length = array("est_counts").astype(float), array("aux/eff_lengths").astype(float)
            if not (len(ids) == len(reads) == len(length) and 0 <= reads.min() <= reads.max() < MAX_COUNT):
                raise ValueError("est_counts")
            if not 0 < length.min() <= length.max() < MAX_COUNT:
                raise ValueError("eff_lengths")
            names = list(node("bootstrap")) if "bootstrap" in list(file) else []
            variance = bootstraps.variance_of((array(f"bootstrap/{name}") for name in names), len(ids), path)
            extras = {name: array(f"aux/{name}") for name in ("num_processed", "fld") if name in list(node("aux"))}
            processed = int(extras.get("num_processed", [0])[0])
            fragments = extras["fld"][:10_000].astype(float).tolist() if "fld" in extras else None
    except (OSError, KeyError, ValueError, TypeError, AttributeError, IndexError, RuntimeError):
        raise InputError(f"{path} is damaged, or no kallisto result. Copy it again, or use abundance.tsv.") from None
    rate = reads / length
    arrays = {"reads": reads, "abundance": rate * 1e6 / (rate.sum() or 1), "length": length}
    report = SampleReport(sample="", file=str(path), fragment_lengths=fragments)
    columns = {name: values[:, None] for name, values in arrays.items()}
    sample = Estimates(pd.DataFrame({"feature_id": ids}), columns, [report], "transcript", False)
    return _finish(sample, processed, variance)


def read_rsem(path: Path, options: ReadOptions) -> Estimates:
    table, sample = _columns(path, "transcript_id", reads="expected_count", abundance="TPM", length="effective_length")
    sample.features["gene_id"] = table.text(table.require("gene_id"))
    return _finish(sample)


def read_stringtie(path: Path, options: ReadOptions) -> Estimates:
    """Reads are coverage times length over the read length, as in StringTie's prepDE.py and in tximport."""
    if options.read_length is None:
        raise InputError(
            f"{path} holds StringTie's coverage, and turning that into counts needs the read length, "
            "which the file does not state. Set it, as in --read-length 100."
        )
    table, sample = _columns(path, "t_name", reads="cov", abundance="FPKM", length="length")
    sample.arrays["reads"] *= sample.arrays["length"] / options.read_length
    for name, column in (("gene_id", "gene_id"), ("gene_name", "gene_name"), ("chrom", "chr"), ("strand", "strand")):
        sample.features[name] = table.text(table.require(column))
    sample.features["gene_name"] = sample.features["gene_name"].replace(".", "")
    sample.features[["start", "end"]] = read_spans(table, table.require("start"), table.require("end"))
    return _finish(sample)


def read_oarfish(path: Path, options: ReadOptions) -> Estimates:
    _, sample = _columns(path, "tname", reads="num_reads")
    replicates = beside(path, plain_name(path).removesuffix(".quant") + ".infreps.pq")
    return _finish(sample, 0, bootstraps.oarfish_variance(replicates, len(sample.features)) if replicates else None)


def has_bootstraps(path: Path) -> bool:
    """Whether replicates seem to come with a sample's estimates, without reading them."""
    h5 = beside(path, plain_name(path).removesuffix(".tsv").removesuffix(".h5") + ".h5")
    if h5 is not None:
        # The names of the top groups come first. A server should not run the HDF5 library on a stranger's file.
        return re.search(rb"(?<![_-])bootstrap", read_head(h5)) is not None
    others = ("bs_abundance_1.tsv", plain_name(path).removesuffix(".quant") + ".infreps.pq")
    return (salmon_aux(path) / "bootstrap" / "bootstraps.gz").is_file() or beside(path, *others) is not None
