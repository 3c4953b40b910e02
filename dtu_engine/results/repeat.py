"""The settings, command and REST call that repeat an analysis."""

import json
import shlex

from pydantic import BaseModel, Field

from dtu_engine.inputs import Inputs
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.result import RunRecord
from dtu_engine.settings import Settings


class Recipe(BaseModel):
    settings: Settings = Field(description="As applied; `dtu run --settings` reads them from a file.")
    sheet: list[dict[str, str]] = Field(description="The samples as analysed: the command's samples.tsv.")
    command: str = Field(description="FOLDER stands for the folder of the study's files.")
    rest_call: str | None = Field(description="Empty if the dataset is not available.")


def sample_sheet(record: RunRecord, dataset_sheet: list[dict[str, str]]) -> list[dict[str, str]]:
    """The samples as analysed, then the excluded ones as the dataset has them, with their files where known."""
    columns, known = record.samples[0], {row["sample"]: row for row in dataset_sheet}
    # Older records lack the excluded rows. Unknown is a value that leaves the type of its column as it is.
    excluded = record.other_samples or [
        {column: known.get(name, {}).get(column, "NA") for column in columns} | {"sample": name}
        for name in dict.fromkeys(record.settings.exclude)
    ]
    rows, reports = [*record.samples, *excluded], {report.sample: report for report in record.imported.samples}
    if not all(row["sample"] in reports for row in rows):
        return rows
    own = [(row, reports[row["sample"]]) for row in rows]
    if len({tuple(report.files) for _, report in own if report.files}) == len(rows):
        return [row | {"path": ";".join(report.files)} for row, report in own]
    # They share one table, which may call them otherwise. A sheet then has a row for each lane.
    if all(report.names_in_table in ([], [report.sample]) for _, report in own):
        return rows
    return [row | {"name_in_table": name} for row, report in own for name in report.names_in_table]


def _options(model: BaseModel) -> list[str]:
    words = []
    for name, value in model.model_dump(exclude_defaults=True).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag} {shlex.quote(str(item))}" for item in (value if isinstance(value, list) else [value])]
    return words


def command_line(settings: Settings, inputs: Inputs, proteins: ProteinFiles) -> str:
    # The method is named even when it is the default, which a later release may change.
    method = f"--method {settings.method}"
    options = dict.fromkeys([*_options(inputs), *_options(proteins), method, *_options(settings), "--out results"])
    return " \\\n  ".join(["dtu run", *options])


def rest_call(
    settings: Settings, dataset_id: str, prefix: str, sheet_version: int | None, library: dict[str, object]
) -> str:
    body = {
        "dataset_id": dataset_id,
        "sheet_version": sheet_version,
        **library,
        "settings": settings.model_dump(exclude_defaults=True) | {"method": settings.method},
    }
    parts = [
        f'curl "$DTU_SERVER"{shlex.quote(f"{prefix}/api/analyses")}',
        '${DTU_TOKEN:+--oauth2-bearer "$DTU_TOKEN"}',
        "--header 'Content-Type: application/json'",
        f"--data {shlex.quote(json.dumps(body))}",
    ]
    return " \\\n  ".join(parts)
