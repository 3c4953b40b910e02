"""A command's output appears whole or not at all, in place of the earlier run's files and none of the user's."""

import errno
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from app.cli import dtu
from dtu_engine.errors import InputError
from dtu_engine.io.output import Output, whole_files, whole_folder

DEMO = Output("demo", "main.txt")


def invoke(*words):
    return CliRunner().invoke(dtu, [str(word) for word in words], catch_exceptions=False)


def contents(folder, hidden=False):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if hidden or "/." not in f"/{name}"}


def write(folder, text, *names):
    with whole_folder(folder, DEMO) as staged:
        for name in ("main.txt", *names):
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).write_text(text)


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    assert invoke("simulate", "--genes", 60, "--out", folder).exit_code == 0
    return folder


def run(study, out, *more):
    return invoke("run", "--samples", study / "samples.tsv", "--counts", study / "counts.tsv", "--out", out, *more)


@pytest.mark.parametrize("listed", [True, False], ids=["with its list", "as 0.1.0 wrote it"])
def test_a_rerun_leaves_no_old_report_or_figure_and_all_the_users_files(study, tmp_path, listed):
    extras = ["--report", "--archive", "--figure", "SIMG00001", "--figure-format", "html"]
    assert run(study, tmp_path, *extras).exit_code == 0
    if not listed:
        (tmp_path / ".dtu-run.json").unlink()
    own = {"notes.txt": b"mine", "gene-sketch.svg": b"<svg/>"}
    for name, text in own.items():
        (tmp_path / name).write_bytes(text)
    assert run(study, tmp_path, "--method", "limma").exit_code == 0
    assert set(contents(tmp_path)) == {"genes.tsv", "features.tsv", "run.json", *own}


def test_a_users_file_or_another_commands_is_not_replaced(study, tmp_path):
    (tmp_path / "genes.tsv").write_text("my\tgenes\n")
    assert "did not write and would replace" in run(study, tmp_path).output
    assert contents(tmp_path, hidden=True) == {"genes.tsv": b"my\tgenes\n"}

    write(tmp_path, "first")
    (tmp_path / "extra.txt").write_text("mine")
    with pytest.raises(InputError, match=r"extra\.txt"):
        write(tmp_path, "second", "extra.txt")
    assert (tmp_path / "main.txt").read_text() == "first"


@pytest.mark.parametrize(("size", "more"), [(3000, []), (60_000, ["--archive"]), (60_000, ["--anndata"])])
def test_a_full_disk_gives_a_message_and_keeps_the_earlier_run(study, tmp_path, size, more):
    run(study, tmp_path, *more)
    before = contents(tmp_path, hidden=True)
    with files_limited_to(size):
        failed = run(study, tmp_path, "--seed", 9, *more)
    assert failed.exit_code == 1 and f"There is no room to write {tmp_path}," in failed.output
    assert contents(tmp_path, hidden=True) == before


def test_a_misspelt_gene_does_not_cost_the_analysis(study, tmp_path):
    failed = run(study, tmp_path, "--figure", "nothing", "--figure-format", "html")
    assert failed.exit_code == 1 and "has no gene 'nothing'" in failed.output
    assert set(contents(tmp_path)) == {"genes.tsv", "features.tsv", "run.json"}


KILLED = """
import os, pathlib, shutil, signal, sys
from dtu_engine.io.output import Output, whole_folder
move, left = shutil.move, [int(sys.argv[2])]
def moving(*paths):
    left[0] -= 1
    return os.kill(os.getpid(), signal.SIGKILL) if left[0] < 0 else move(*paths)
shutil.move = moving
with whole_folder(pathlib.Path(sys.argv[1]), Output("demo", "main.txt")) as staged:
    for name in ("main.txt", "new.txt"):
        (staged / name).write_text("second")
"""


@pytest.mark.parametrize("moves", range(4))
def test_a_kill_at_any_step_mixes_nothing_and_the_next_run_clears_up(tmp_path, moves):
    write(tmp_path, "first", "inner/old.txt")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(moves)]).returncode == -signal.SIGKILL
    left = contents(tmp_path)
    assert len(set(left.values())) <= 1
    assert "main.txt" not in left or len(left) == 2
    write(tmp_path, "third")
    assert set(contents(tmp_path, hidden=True)) == {".dtu-demo.json", "main.txt"}


def test_a_failure_within_the_swap_puts_the_earlier_files_back(tmp_path, monkeypatch):
    write(tmp_path, "first", "old.txt")
    move, calls = shutil.move, []

    def failing(*paths):
        calls.append(paths)
        if len(calls) == 4:
            raise OSError(errno.ENOSPC, "full")
        return move(*paths)

    monkeypatch.setattr(shutil, "move", failing)
    with pytest.raises(InputError, match="no room"):
        write(tmp_path, "second", "new.txt")
    assert contents(tmp_path) == {"main.txt": b"first", "old.txt": b"first"}


def test_named_files_arrive_together_or_not_at_all(tmp_path):
    first, second = tmp_path / "first.txt", tmp_path / "deeper" / "second.txt"
    first.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_files(first) as written:
        written.staged(first).write_text("new")
        written.staged(second).write_text("new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [first] and first.read_text() == "old"


def test_a_benchmark_keeps_the_simulation_that_it_is_given(tmp_path):
    assert invoke("benchmark", "--genes", 60, "--method", "limma", "--out", tmp_path).exit_code == 0
    simulated = contents(tmp_path / "simulation")
    again = invoke("benchmark", "--simulation", tmp_path / "simulation", "--method", "limma", "--out", tmp_path)
    assert again.exit_code == 0 and contents(tmp_path / "simulation") == simulated
