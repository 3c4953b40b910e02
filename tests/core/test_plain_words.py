"""Sentences that a first study meets."""

from click.testing import CliRunner

from app.cli import dtu
from app.figures.parts import capital
from app.routing import without_flags
from tests.backend.studies import write_study


def test_a_page_drops_an_option_that_holds_a_formula():
    assert without_flags('They share a donor (--design "~ a + (1|patient)").') == "They share a donor."


def test_names_keep_their_spelling():
    assert [capital("rMATS events"), capital("exon bins")] == ["rMATS events", "Exon bins"]


def test_the_command_doubts_a_reference_that_nobody_chose(tmp_path):
    study = write_study(tmp_path / "study", groups=("ALS", "healthy"))
    words = ["run", "--folder", str(study), "--out", str(tmp_path / "out")]
    assert "'healthy' looks like the control" in CliRunner().invoke(dtu, words).output
    assert "looks like" not in CliRunner().invoke(dtu, [*words, "--reference", "ALS"]).output
