"""An HMM library, or what another tool found in proteins. Made from a simulation, it holds invented domains."""

from backend.kinds import Job, Kind
from backend.kinds._kept import KeptFile, KeptSettings, keep, only_input
from dtu_engine.annotation.models import Annotation
from dtu_engine.errors import counted


def run(job: Job[KeptSettings]) -> KeptFile:
    from dtu_engine.proteins import hmm
    from dtu_engine.proteins.predictions import read_predictions
    from dtu_engine.simulation.domains import write_domain_track

    job.runtime.report(0.05, "Reading the domains")
    if job.parents:
        track = job.folder / "simulated-domains.bed"
        count = write_domain_track(Annotation.load(job.parent("simulation").folder / "dataset" / "annotation"), track)
        kept = keep(job, track, counted(count, "invented domain"))
        track.unlink()
        return kept
    if hmm.is_library(path := only_input(job)):
        return keep(job, path, f"HMM library of {counted(sum(1 for _ in hmm.read_models(path)), 'model')}", True)
    found = read_predictions(path)
    return keep(job, path, f"{found.tool}: {counted(len(found.parts) + len(found.genomic_parts), 'feature')}")


KIND = Kind("domains", "Domain file", KeptSettings, KeptFile, run, lambda kept: kept.holds, "/proteins/{id}")
