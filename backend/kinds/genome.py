"""A FASTA file of a genome or its transcripts, which gives any analysis its reading frames and proteins."""

from backend.kinds import Job, Kind
from backend.kinds._kept import KeptFile, KeptSettings, keep, only_input
from dtu_engine.errors import counted


def run(job: Job[KeptSettings]) -> KeptFile:
    from dtu_engine.proteins import fasta

    job.runtime.report(0.05, "Reading the sequences")
    path = only_input(job)
    sizes = [sum(map(fasta.count_bases, pieces)) for _, pieces in fasta.records(path)]
    return keep(job, path, f"{counted(len(sizes), 'sequence')}, {counted(sum(sizes), 'base')}")


KIND = Kind("genome", "Genome", KeptSettings, KeptFile, run, lambda kept: kept.holds, "/proteins/{id}")
