"""A server on which one member holds private items of every kind."""

from backend.kinds import kind_names
from tests.backend.studies import SAMPLES

SECRET = "CANARY"
NAME = f"={SECRET}(\"<img src=x onerror=alert(1)>')"
"""Private, and dangerous wherever it is not treated as text."""


def fill(owner, study):
    """The IDs of the owner's private items by kind, and of a further analysis that holds no secret."""
    private = {}
    models = owner.upload(f"{SECRET}.gtf", (study / "genes.gtf").read_bytes())
    private["annotation"] = owner.make("/annotations", {"name": NAME, "files": {"uploads": [models]}})
    dataset = private["dataset"] = owner.make("/datasets", {"name": NAME, "files": owner.upload_folder(study)})
    plain = owner.make("/analyses", {"name": "Plain", "dataset_id": dataset})
    sheet = [{"sample": name, "condition": f"{NAME} {name[0]}", NAME: NAME} for name in SAMPLES]
    owner.ok("PUT", f"/datasets/{dataset}/sheet", sheet)

    def start(kind, path, body):
        private[kind] = owner.ok("POST", path, {"name": NAME} | body)["id"]
        return private[kind]

    start("analysis", "/analyses", {"dataset_id": dataset})
    simulation = start("simulation", "/simulations", {"scenario": {"genes": 60, "dtu_genes": 5}})
    benchmark = start("benchmark", "/benchmarks", {"simulation_id": simulation, "grid": {"method": ["adaptive"]}})
    start("evaluation", "/evaluations", {"simulation_id": simulation, "benchmark_ids": [benchmark]})
    check = {"analysis_id": owner.wait(private["analysis"])["id"], "draws": 1}
    private["reliability"] = owner.ok("POST", "/reliability", check)["id"]
    start("comparison", "/comparisons", {"analysis_ids": [private["analysis"], plain], "validated": [NAME, "G0"]})
    sets = owner.upload(f"{SECRET}.gmt", "\t".join([NAME, NAME, *(f"G{number}" for number in range(10))]))
    start("gene_sets", "/gene-sets", {"files": {"uploads": [sets]}})
    start("genome", "/genomes", {"files": {"uploads": [owner.upload(f"{SECRET}.fa", ">chr1\nACGT\n")]}})
    track = owner.upload(f"{SECRET}.bed", f"chr1\t10\t100\t{SECRET}\t0\t+\t10\t100\t0\t1\t90,\t0,\n")
    start("domains", "/domain-files", {"files": {"uploads": [track]}})
    assert set(private) == set(kind_names()), "add the new kind here, so that its routes and pages are walked"
    for item in private.values():
        owner.wait(item)
    return private, plain


def hold_jobs(server):
    """Generated requests may ask for simulations of any size, so their jobs stay in the queue."""
    server.queue._start_next = lambda: False
