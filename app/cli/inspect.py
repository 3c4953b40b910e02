"""`dtu inspect`: what a study's files are, and what would be made of them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli._options import model_options, runtime_options, say, say_notes
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError, Note
from dtu_engine.inputs import Inputs
from dtu_engine.io.output import whole_files

if TYPE_CHECKING:
    from dtu_engine.import_report import ImportReport
    from dtu_engine.readers.preview import Preview

_TARGET = click.Path(dir_okay=False, path_type=Path)
_SHOWN_SAMPLES = 24
_SHOWN_REASONS = 12


@click.command()
@click.argument("place", metavar="[FOLDER]", required=False, type=click.Path(exists=True, path_type=Path))
@model_options("inputs", Inputs, only=set(Inputs.model_fields) - {"folder"})
@click.option("--write-sheet", type=_TARGET, help="Write the sample sheet, with suggested groups, to check and edit.")
@click.option("--report", "report_file", type=_TARGET, help="Write the report as JSON, with the leftover IDs.")
@click.option("--full", is_flag=True, help="Read alignments and quantify FASTQ too, which takes long.")
@runtime_options
def command(
    place: Path | None, inputs: Inputs, write_sheet: Path | None, report_file: Path | None, full: bool, runtime: Runtime
) -> None:
    """Show what a folder, an archive or the named files hold, and which methods these data allow."""
    from dtu_engine.readers.study import preview_study, read_study

    if not (place or inputs.samples or inputs.counts):
        raise click.UsageError("Name a folder or an archive, or give --samples or --counts.")
    inputs = inputs.model_copy(update={"folder": place})
    preview = preview_study(inputs)
    _show_preview(preview)
    if write_sheet and preview.sheet:
        _write_sheet(preview, write_sheet, place)
    if preview.problems:
        _show_notes(preview.notes)
        raise InputError("\n".join(preview.problems))
    report = preview.report.model_copy(update={"notes": preview.notes})
    if full or not (report.has_alignments or preview.transcriptome):
        # The report does not depend on the groups, so samples without one can be read as well.
        rows = [row | {"condition": "unknown"} for row in preview.sheet] if preview.suggested else None
        report = read_study(inputs, runtime, rows).report
    _show_report(report)
    if report_file:
        with whole_files(report_file) as written:
            written.staged(report_file).write_text(report.model_dump_json(indent=2) + "\n", "utf-8")
    if preview.suggested and not write_sheet:
        say("\nThere is no sample sheet yet. Write a draft with --write-sheet samples.tsv and check its groups.")


def _show_preview(preview: "Preview") -> None:
    others = [f"{source.key} ({source.samples} samples)" for source in preview.sources if source.key != preview.source]
    tables = [file.name for file in preview.files if file.role == "counts" and file.used]
    _show_facts(
        {
            "Format": preview.format,
            "Sample sheet": preview.samples,
            "Count table": ", ".join(tables) or preview.counts,
            "Annotation": preview.annotation,
            "Gene map": preview.tx2gene,
            "Transcriptome": preview.transcriptome,
            "Other --source": ", ".join(others),
            "For --genome": ", ".join(preview.spare_sequences),
            "For --domains": ", ".join(preview.hmm_libraries),
        }
    )
    if preview.sheet:
        guessed = preview.suggested and any(row["condition"] for row in preview.sheet)
        doubt = "; the groups are only suggested by their names" if guessed else ""
        say(f"\nSamples: {len(preview.sheet)}{doubt}")
        _show_rows([list(preview.sheet[0]), *(list(row.values()) for row in preview.sheet)])


def _show_facts(facts: dict[str, object]) -> None:
    for label, value in facts.items():
        if value:
            say(f"{label + ':':16}{value}")


def _show_rows(rows: list[list[str]]) -> None:
    shown = [["".join(filter(str.isprintable, cell)) for cell in row] for row in rows[: _SHOWN_SAMPLES + 1]]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        say("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    if len(rows) > len(shown):
        say(f"  and {len(rows) - len(shown)} more")


def _show_notes(notes: list[Note]) -> None:
    if notes:
        say("")
    say_notes(notes)


def _show_report(report: "ImportReport") -> None:
    from dtu_engine.analysis.plan import method_problems
    from dtu_engine.catalog.entries import FEATURE_NOUNS

    noun = "isoform" if report.has_alignments else FEATURE_NOUNS[report.feature_kind]
    say("")
    _show_facts(
        {
            "Features": report.features and f"{report.features:,} {noun}s in {report.genes:,} genes",
            "Scaling": report.scaling,
            "Bootstraps": report.feature_kind == "transcript" and ("yes" if report.has_bootstraps else "none"),
        }
    )
    fates = list(dict.fromkeys(fate for sample in report.samples for fate, reads in sample.reads.items() if reads))
    if fates:
        say("\nReads")
        rows = [[sample.sample, *(f"{sample.reads.get(fate, 0):,.0f}" for fate in fates)] for sample in report.samples]
        _show_rows([["sample", *fates], *rows])
    _show_notes(report.notes)
    problems = method_problems(report)
    say(f"\nMethods that these data allow: {', '.join(name for name, why in problems.items() if not why)}")
    reasons = [why for why in problems.values() if why]
    if len(reasons) > _SHOWN_REASONS:
        reasons = [f"The other {len(reasons)} need other data. 'dtu run --method NAME' says which."]
    for why in reasons:
        say(f"  {why}")


def _write_sheet(preview: "Preview", target: Path, folder: Path | None) -> None:
    import pandas as pd

    from dtu_engine.io.tsv import write_tsv

    if target.exists():
        raise InputError(f"{target} exists and may hold your edits. Choose another name, or remove it.")
    sheet = pd.DataFrame(preview.sheet)
    if "path" in sheet and (folder is None or folder.is_dir()):
        base, home = (folder or Path()).resolve(), target.resolve().parent
        sheet["path"] = [
            ";".join(os.path.relpath(base / path, home) for path in cell.split(";")) for cell in sheet["path"]
        ]
    with whole_files(target) as written:
        write_tsv(sheet, written.staged(target))
    say(f"\nThe sheet is in {target}. Check its column 'condition' before you use it.")
