import io
import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from click.testing import CliRunner

from app.cli import dtu
from dtu_engine.annotation.read import read_annotation
from dtu_engine.errors import InputError
from dtu_engine.inputs import Inputs
from dtu_engine.io.archives import unpack_archive
from dtu_engine.readers.naming import fastq_samples, sample_names, suggest_groups
from dtu_engine.readers.study import preview_study, read_study
from tests.readers import studies
from tests.readers.studies import GENES, IDS, READS, ROWS, SAMPLES, SCALED, load, matrix, notes, write


@pytest.fixture
def study(tmp_path):
    studies.salmon(tmp_path / "study")
    studies.gene_map(tmp_path / "study")
    return tmp_path / "study"


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["r/a.markdup.sorted.bam", "r/b_Aligned.sortedByCoord.out.bam"], ["a", "b"]),
        (["r/a/kallisto/abundance.h5", "r/b/kallisto/abundance.h5"], ["a", "b"]),
        (["r/a_quant/quant.sf.gz", "r/b_quant/quant.sf.gz"], ["a", "b"]),
        (["r/wt/rep1/quant.sf", "r/ko/rep1/quant.sf"], ["wt", "ko"]),
        (["r/wt/1.bam", "r/wt/2.bam", "r/ko/1.bam"], ["wt_1", "wt_2", "ko_1"]),
        (["r/a.bam", "r/a.sorted.bam"], ["r/a.bam", "r/a.sorted.bam"]),
    ],
)
def test_samples_are_named_after_their_files(paths, names):
    assert sample_names([Path(path) for path in paths]) == names


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        ("WT_rep1 WT_rep2 KO_rep1 KO_rep2", "WT WT KO KO"),
        ("untreated1fb untreated2fb treated1fb treated2fb", "untreated untreated treated treated"),
        ("mix1_1 mix1_2 mix2_1 mix2_2", "mix1 mix1 mix2 mix2"),
        ("P1_tumour P1_normal P2_tumour P2_normal P3_tumour P3_normal", "tumour normal " * 3),
        ("SRR101 SRR102 SRR103 SRR104", ""),
    ],
)
def test_groups_are_suggested_from_names(names, groups):
    assert " ".join(suggest_groups(names.split())).split() == groups.split()


def test_fastq_mates_and_lanes_are_put_together():
    lanes = [Path(f"a_S1_L00{lane}_R{mate}_001.fastq.gz") for lane in (1, 2) for mate in (1, 2)]
    singles = [Path(f"wt_{number}.fq") for number in (1, 2, 3)]
    found = fastq_samples([*lanes, *singles, Path("b_1.fq"), Path("b_2.fq")])
    assert {name: len(files) for name, files in found.items()} == {"a": 4, "b": 2, "wt_1": 1, "wt_2": 1, "wt_3": 1}


def test_suggested_groups_are_used_only_once_confirmed(study):
    preview = preview_study(Inputs(folder=study))
    assert preview.suggested and not preview.problems and preview.tx2gene == "tx2gene.tsv"
    assert preview.sheet[0] == {"sample": "ko_1", "condition": "ko", "path": "ko_1/quant.sf"}
    with pytest.raises(InputError, match="groups are never guessed"):
        read_study(Inputs(folder=study))
    dataset = load(study, [preview.sheet[0] | {"sample": "renamed"}, *preview.sheet[1:]])
    assert dataset.counts.samples[0] == "renamed" and np.allclose(dataset.counts.values, SCALED[:, [2, 3, 0, 1]])
    assert "ko_1/quant.sf" in dataset.report.checksums and str(study) not in dataset.report.model_dump_json()


def test_the_preview_of_a_wrong_sheet_still_shows_files_and_rows(study):
    write(study / "samples.csv", "sample,condition,tissue\nwt_1,NA,liver\n")
    preview = preview_study(Inputs(folder=study))
    assert [problem[:48] for problem in preview.problems] == ["samples.csv, line 2, column 'condition': 'NA' ma"]
    assert preview.sheet == [{"sample": "wt_1", "condition": "NA", "tissue": "liver"}]
    assert (preview.format, preview.samples) == ("salmon", "samples.csv")


def test_an_nf_core_folder(tmp_path):
    main = tmp_path / "results/star_salmon"
    studies.salmon(main)
    studies.salmon(tmp_path / "results/salmon", ids=IDS[::-1])
    for folder in (main, tmp_path / "results/salmon"):
        write(folder / "tx2gene.tsv", "".join(f"{name}\t{gene}\tN\n" for name, gene in zip(IDS, GENES, strict=True)))
    for word, values in (("counts", READS), ("tpm", studies.TPM), ("lengths", studies.LENGTHS)):
        write(main / f"salmon.merged.transcript_{word}.tsv", matrix(values, tx=IDS, gene_id=GENES))
    write(main / "salmon.merged.gene_counts.tsv", matrix(gene_id=list("abcdef"), gene_name="N"))
    for sample in SAMPLES:
        write(main / f"{sample}.markdup.sorted.bam", b"BAM\1")
        head = '# Program:featureCounts; Command:"-g" "gene_biotype"\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tx.bam\n'
        write(main / f"featurecounts/{sample}.featureCounts.txt", head + "rRNA\t1\t1\t9\t+\t9\t5\n")
    preview = preview_study(Inputs(folder=tmp_path))
    merged = "results/star_salmon/salmon.merged.transcript_counts.tsv"
    keys = ["star_salmon/salmon", "salmon/salmon", merged, "alignments", merged.replace("transcript", "gene")]
    assert [(source.key, source.samples) for source in preview.sources] == [(key, 4) for key in keys]
    assert (preview.tx2gene, preview.problems) == ("results/star_salmon/tx2gene.tsv", [])
    for source in (None, merged):
        assert np.allclose(load(tmp_path, source=source).counts.values, SCALED)
    assert preview_study(Inputs(folder=tmp_path, source="alignments")).needs == ["annotation"]
    (main / "salmon.merged.transcript_tpm.tsv").unlink()
    assert "not scaled by length" in notes(load(tmp_path, source=merged))


def test_a_saved_annotation_serves_like_its_gtf(study, tmp_path):
    read_annotation(studies.gtf(tmp_path)).save(tmp_path / "saved")
    inputs = Inputs(folder=study, annotation=tmp_path / "saved")
    assert read_study(inputs, sheet=ROWS, roots=[]).counts.features.loc[0, "gene_name"] == "NENSG01"


def test_quantifications_guide_alignments(shared, tmp_path):
    folder = shared / "bam/fbxo31"
    ids = read_annotation(folder / "FBXO31.gtf").transcripts["transcript_id"].tolist()
    rows = [{"sample": name, "condition": name[0], "path": f"{name}.bam"} for name in ("N1", "T1")]
    guide = write(
        tmp_path / "guide.tsv", "tx\tT1\tN1\n" + "".join(f"{name}\t50\t{at}\n" for at, name in enumerate(ids))
    )
    dataset = load(folder, rows, quantifications=guide)
    assert dataset.alignments.samples == dataset.counts.samples == ("N1", "T1")
    assert dataset.counts.values.tolist() == [[0, 50], [1, 50], [2, 50]]


def test_a_confined_study_reads_nothing_outside_its_roots(study, tmp_path):
    outside = write(tmp_path / "outside/other.sf", studies.salmon_table(0))
    inputs = Inputs(folder=study)
    for path in (str(outside), "../outside/other.sf", "wt_1/../../outside/other.sf"):
        with pytest.raises(InputError, match="not there among the study's files"):
            read_study(inputs, sheet=[{"sample": "a", "condition": "x", "path": path}], roots=[])
    (study / "wt_1/aux_info/fld.gz").unlink()
    (study / "wt_1/aux_info/fld.gz").symlink_to(outside)
    assert preview_study(inputs, ROWS, roots=[]).problems[0].startswith("wt_1/aux_info/fld.gz is a link")
    (study / "loop").symlink_to(study)
    assert read_study(inputs, sheet=ROWS, roots=[outside.parent]).report.features == 6


def test_an_hdf5_file_cannot_point_into_another(tmp_path):
    studies.kallisto(tmp_path)
    studies.gene_map(tmp_path)
    with h5py.File(tmp_path / "wt_1/abundance.h5", "r+") as file:
        del file["est_counts"]
        file["est_counts"] = h5py.ExternalLink(tmp_path / "ko_1/abundance.h5", "est_counts")
    with pytest.raises(InputError, match=r"wt_1/abundance\.h5 is damaged"):
        load(tmp_path)


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_an_archive_reads_like_its_folder(study, tmp_path, form):
    archive = Path(shutil.make_archive(tmp_path / "packed", form, tmp_path, "study"))
    assert np.allclose(load(archive, preview_study(Inputs(folder=archive)).sheet).counts.values[:, 2:], SCALED[:, :2])


def pack(path, name, size=1, link=None):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("first", "x")
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o120777 << 16 if link else 0
            archive.writestr(entry, link or bytes(size))
        return path
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("first"), io.BytesIO())
        entry = tarfile.TarInfo(name)
        entry.type, entry.linkname, entry.size = (tarfile.SYMTYPE, link, 0) if link else (tarfile.REGTYPE, "", size)
        archive.addfile(entry, io.BytesIO(bytes(size)))
    return path


@pytest.mark.parametrize("ending", [".zip", ".tgz"])
def test_archives_stay_in_their_folder_and_under_the_limit(tmp_path, ending):
    target = tmp_path / "target"
    write(target / "kept", "old")
    (target / "door").symlink_to(tmp_path)
    cases = [({"name": name}, "no plain path") for name in ("../out", f"{tmp_path}/out", "a\\..\\..\\out", "door/out")]
    cases += [({"name": "out", "link": ".."}, "link"), ({"name": "out", "size": 5000}, "limit")]
    for member, message in [*cases, ({"name": "kept"}, "already there")]:
        with pytest.raises(InputError, match=message):
            unpack_archive(pack(tmp_path / f"packed{ending}", **member), target, 4000)
        assert sorted(path.name for path in tmp_path.iterdir()) == [f"packed{ending}", "target"]
        assert sorted(path.name for path in target.iterdir()) == ["door", "kept"]
    assert (target / "kept").read_text() == "old"


def test_inspect_prints_the_report_and_writes_a_sheet_that_runs(study, tmp_path):
    sheet, report = tmp_path / "draft.tsv", tmp_path / "report.json"
    arguments = ["inspect", str(study), "--write-sheet", str(sheet), "--report", str(report)]
    done = CliRunner().invoke(dtu, arguments)
    assert done.exit_code == 0, done.output
    for words in ("only suggested", "6 isoforms in 3 genes", "scaled TPM", "allow: adaptive", "needs bootstrap"):
        assert words in done.output
    assert json.loads(report.read_text())["features"] == 6
    dataset = read_study(Inputs(samples=sheet, tx2gene=study / "tx2gene.tsv"))
    assert dataset.samples["condition"].tolist() == ["ko", "ko", "wt", "wt"]
    assert "exists and may hold your edits" in CliRunner().invoke(dtu, arguments).output


def test_paths_from_another_machine_are_found_by_their_ends_but_never_in_another_folder(study):
    rows = [{"sample": "a", "condition": "x", "path": "/data/run7/ko_2"}]
    rows += [{"sample": "b", "condition": "y", "path": "D:\\run7\\wt_1\\quant.sf"}]
    assert np.array_equal(load(study, rows).counts.layers["reads"], READS[:, [3, 0]])
    (study / "wt_2/quant.sf").rename(study / "wt_2/only.sf")
    with pytest.raises(InputError, match="not there"):
        load(study, [{"sample": "a", "condition": "x", "path": "ko_9/only.sf"}])
