"""One test of one dataset. Its folder holds a single result file."""

from backend.config import RESULT_FILE
from backend.kinds import Job, Kind
from backend.kinds._kept import kept_path
from backend.kinds.dataset import load_dataset
from dtu_engine.catalog.methods import METHODS
from dtu_engine.errors import counted
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.result import RunRecord
from dtu_engine.settings import Settings
from dtu_engine.thresholds import CALL_LEVEL


def run(job: Job[Settings]) -> RunRecord:
    from dtu_engine.analysis.pipeline import analyse
    from dtu_engine.results.store import write_result
    from dtu_engine.switches.find import with_switches

    kept = {kind: [kept_path(each) for each in job.parents if each.kind == kind] for kind in ("genome", "domains")}
    files = ProteinFiles(genome=next(iter(kept["genome"]), None), domains=kept["domains"])
    files.check()
    tested = 0.4 if files.domains else 0.75
    job.runtime.report(0.02, "Loading the dataset")
    result = analyse(load_dataset(job.parent("dataset")), job.settings, job.runtime.stage(0.05, tested, "Analysing"))
    result = with_switches(result, files, job.runtime.stage(tested, 0.8, "Describing the switches"))
    job.runtime.report(0.8, "Saving the results")
    write_result(result, job.folder / RESULT_FILE)
    return result.record


def _headline(record: RunRecord) -> str:
    first, more = record.contrasts[0], len(record.contrasts) - 1
    found = f"{first.genes_called:,} of {counted(first.genes_tested, 'gene')} at q ≤ {CALL_LEVEL:g}, {first.name}"
    return f"{METHODS[record.settings.method].label}: {found}" + (f" and {more} more" if more else "")


KIND = Kind("analysis", "Analysis", Settings, RunRecord, run, _headline, "/analyses/{id}")
