"""A reliability check of one analysis: its settings repeated on subsets of its dataset."""

from pydantic import Field

from backend.config import GENES_FILE
from backend.kinds import Job, Kind
from backend.kinds.dataset import load_dataset
from dtu_engine.reliability.options import Findings, Resampling
from dtu_engine.result import RunRecord


class CheckSettings(Resampling, frozen=True):
    contrast: str | None = Field(None, max_length=500, description="Left out, the first that compares two groups.")


def run(job: Job[CheckSettings]) -> Findings:
    from dataclasses import replace

    import pandas as pd

    from dtu_engine.reliability.resampling import check_reliability

    job.runtime.report(0.02, "Loading the dataset")
    record = RunRecord.model_validate(job.parent("analysis").summary)
    # The dataset's sheet may have been edited since; the check is of the analysis as it ran.
    merged = [row for row in record.other_samples if row["sample"] not in record.settings.exclude]
    sheet = pd.DataFrame([*record.samples, *merged]).set_index("sample")
    dataset = replace(load_dataset(job.parent("dataset")), samples=sheet)
    contrast = [job.settings.contrast] if job.settings.contrast else record.settings.contrast
    settings = record.requested.model_copy(
        update={"contrast": contrast, "reference": record.settings.reference, "exclude": []}
    )
    checked = check_reliability(dataset, settings, job.settings, job.runtime.stage(0.05, 0.98, "Resampling"))
    checked.write(job.folder)
    checked.genes.to_parquet(job.folder / GENES_FILE)
    return checked.findings


def _headline(found: Findings) -> str:
    return found.summary[0].text


KIND = Kind("reliability", "Reliability check", CheckSettings, Findings, run, _headline, "/reliability/{id}")
