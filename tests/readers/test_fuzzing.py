"""Damaged files end in a result or an InputError, never in another exception. FUZZ_ROUNDS makes the run longer."""

import gzip
import os
import random
import shutil

import numpy as np
import pandas as pd
import pytest

from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.io.archives import unpack_archive
from dtu_engine.readers.results import read_foreign
from dtu_engine.readers.study import preview_study
from tests.readers import studies, test_annotation, test_counts, test_quantifications, test_results
from tests.readers.studies import ROWS, SAMPLES, load, matrix, write

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "12"))
PIECES = [b"", *b'" , ; # - . | : + = 0 -1 1e999 NA 99999999999999999999 \xff \0 %'.split(b" "), b"\t", b"\n", b" "]


def damage(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, lines = rng.randrange(len(data) + 1), data.splitlines(True)
        match rng.randrange(6):
            case 0:
                data = data[:at]
            case 1 | 2:
                data = data[:at] + rng.choice(PIECES) + data[at + rng.choice([0, 1, 8]) :]
            case 3:
                data = data[:at] + rng.randbytes(1) + data[at + 1 :]
            case 4:
                data = b"".join(rng.choices(lines, k=len(lines))) if lines else data
            case 5:
                cells = data.split(b"\t")
                cells[rng.randrange(len(cells))] = rng.choice(PIECES)
                data = b"\t".join(cells)
    return data


def damaged_in_turn(files, seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        original = (path := rng.choice(files)).read_bytes()
        inside = path.suffix == ".gz" and rng.random() < 0.7
        path.write_bytes(gzip.compress(damage(gzip.decompress(original), rng)) if inside else damage(original, rng))
        yield path
        path.write_bytes(original)


def per_sample(folder, ending, text):
    for sample in SAMPLES:
        write(folder / f"{sample}{ending}", text)


def dexseq(folder):
    per_sample(folder, ".txt", "A+B:A000\t70\nA+B:E001\t50\nA+B:E002\t9\nA+B:J003\t4\n_empty\t-3\n")
    parts = [("exonic_part", 1, 9, 1), ("exonic_part", 20, 29, 2), ("splice_site", 10, 19, 3)]
    rows = [(*part[:3], f"gene_id A+B; tx_set T1+T2; num 00{part[3]}") for part in parts]
    write(folder / "flat.gff", test_annotation.rows(*rows))


def gff3(folder):
    write(folder / "counts.csv", matrix()[:2].assign(feature_id=["T1", "T2"]))
    write(folder / "genes.gff3", test_annotation.FLAVOURS["GFF3"])


FEATURECOUNTS = (
    '# "-f" "-O"\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\nG\t1\t1\t9\t+\t9\t50\nG\t1\t20\t29\t+\t9\t7\n'
)
LAYOUTS = {
    "salmon": lambda folder: (studies.salmon(folder, dtype="<f8"), studies.gtf(folder)),
    "kallisto": lambda folder: (studies.kallisto(folder), studies.gene_map(folder)),
    "RSEM": studies.rsem,
    "StringTie": lambda folder: studies.stringtie(folder, ["MSTRG.1"] * 6, list("AA.B..")),
    "oarfish": lambda folder: (test_quantifications.oarfish(folder), studies.gene_map(folder)),
    "IsoQuant": lambda folder: (test_quantifications.LONG_READS["IsoQuant linear"](folder), studies.gtf(folder)),
    "QoRTs": dexseq,
    "GFF3": gff3,
    "STAR": lambda folder: (
        per_sample(folder, ".SJ.out.tab", "1\t10101\t10500\t1\t1\t0\t50\t4\t30\n1\t10101\t10800\t1\t1\t1\t9\t0\t30\n"),
        studies.gtf(folder),
    ),
    "featureCounts": lambda folder: per_sample(folder, ".txt", FEATURECOUNTS),
    "xlsx": lambda folder: write(folder / "counts.xlsx", test_counts.SAVED["xlsx"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damaged_studies(tmp_path, layout):
    LAYOUTS[layout](tmp_path)
    write(tmp_path / "samples.tsv", pd.DataFrame(ROWS))
    assert load(tmp_path, None, read_length=100).counts.values.any()
    files = [
        path for path in sorted(tmp_path.rglob("*")) if path.is_file() and "ko_" not in str(path.relative_to(tmp_path))
    ]
    for _ in damaged_in_turn(files, layout):
        preview_study(Inputs(folder=tmp_path))
        try:
            counts = load(tmp_path, None, read_length=100).counts
        except InputError:
            continue
        assert np.isfinite(counts.values).all() and counts.values.min() >= 0
        assert counts.features["feature_id"].is_unique


def test_damaged_results(tmp_path):
    files = [write(tmp_path / tool, text.replace(" ", "\t")) for tool, (text, _) in test_results.FILES.items()]
    for seed in range(3):
        for path in damaged_in_turn(files, seed):
            try:
                found = read_foreign(path)
            except InputError:
                continue
            assert all(genes.index.is_unique and not (genes["q_value"] > 1).any() for genes in found.values())


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_damaged_archives(tmp_path, form):
    studies.rsem(tmp_path / "study")
    archive = tmp_path / shutil.make_archive(tmp_path / "packed", form, tmp_path, "study")
    for number, _ in enumerate(damaged_in_turn([archive], form)):
        target = tmp_path / str(number)
        try:
            written = unpack_archive(archive, target, 10**6)
        except InputError:
            written = []
        assert sorted(written) == sorted(path for path in target.rglob("*") if path.is_file())
