"""Store what a release writes, from simulated data, so that later versions can be tested on it.

In a checkout of the release, with this file copied into it:  python -m tests.released.freeze 0.1.0.tar.xz
"""

import hashlib
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from dtu_engine.annotation.read import read_annotation
from dtu_engine.counting.segments import GeneModels
from tests.backend.servers import ServerProcess

READINGS = {
    "analysis": ["genes?limit=100", "features?limit=300", "matrices/counts.tsv", "repeat/samples.tsv"],
    "benchmark": ["summary"],
    "evaluation": ["summary"],
    "comparison": ["genes"],
}
PLURALS = {"analysis": "analyses", "gene_sets": "gene-sets", "reliability": "reliability"}


def dtu(folder, words):
    subprocess.run([Path(sys.executable).with_name("dtu"), *words.split()], cwd=folder, check=True)


def fill(admin, study):
    """Items of every kind, accounts of every kind, and a sheet that was edited between two analyses."""
    member, former = admin.add_member("member"), admin.add_member("former")
    models = admin.upload("genes.gtf", (study / "annotation.gtf").read_bytes())
    library = admin.make("/annotations", {"name": "Gene models", "files": {"uploads": [models]}})
    files = {"uploads": [admin.upload(p.name, p.read_bytes(), "study-1") for p in study.glob("*.bam")]}
    files["uploads"].append(admin.upload("samples.tsv", (study / "samples.tsv").read_bytes(), "study-1"))
    reads = admin.make("/datasets", {"name": "Reads", "files": files, "annotation_id": library})
    first = admin.make("/analyses", {"name": "Before the edit", "dataset_id": reads})
    sheet = admin.ok("GET", f"/datasets/{reads}")["summary"]["sheet"]
    sheet = [row | {"condition": f"new {row['condition']}", "day": f"d{at % 2}"} for at, row in enumerate(sheet)]
    admin.ok("PUT", f"/datasets/{reads}/sheet", sheet)
    settings = {"method": "dexseq", "bins": "dexseq-noaggreg", "exclude": [sheet[0]["sample"]]}
    second = admin.make("/analyses", {"name": "After the edit", "dataset_id": reads, "settings": settings})
    admin.ok("PATCH", f"/items/{reads}", {"shared": True})
    member.make("/analyses", {"name": "Events", "dataset_id": reads, "settings": {"bins": "event"}})
    former.make("/analyses", {"name": "Levels", "dataset_id": reads, "settings": {"method": "limma"}})
    admin.make("/reliability", {"analysis_id": first, "draws": 1})
    admin.make("/comparisons", {"analysis_ids": [first, second]})
    simulation = admin.make("/simulations", {"scenario": {"genes": 30, "dtu_genes": 5}})
    benchmark = admin.make("/benchmarks", {"simulation_id": simulation, "grid": {"method": ["adaptive"]}})
    admin.make("/evaluations", {"simulation_id": simulation, "benchmark_ids": [benchmark]})
    genes = [row["gene_id"] for row in admin.ok("GET", f"/analyses/{first}/genes")["rows"]]
    sets = admin.upload("sets.gmt", "\t".join(["Some", "genes", *genes[:10]]))
    admin.make("/gene-sets", {"name": "Sets", "files": {"uploads": [sets]}})
    admin.send(admin.announce("begun.bam", 10, "study-2").json()["id"], 0, b"1234")
    admin.ok("POST", "/folders", {"name": "Core", "path": "/srv"})
    return {"admin": admin, "member": member, "former": former}, admin.ok("POST", f"/items/{first}/links")


def answers(api):
    paths = ["/uploads", "/tokens", "/folders"]
    for item in api.ok("GET", "/items"):
        path = f"/{PLURALS.get(item['kind'], item['kind'] + 's')}/{item['id']}"
        paths += [path, *(f"{path}/{part}" for part in READINGS.get(item["kind"], ()))]
    return {path: api.get(path).raise_for_status().text if ".tsv" in path else api.ok("GET", path) for path in paths}


def without_owner(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return None if member.name.endswith(("reserve", "data.log")) else member


def freeze(folder):
    dtu(folder, "simulate --output bam --genes 20 --replicates 3 --dtu-genes 3 --depth 4000 --min-count 30 --out study")
    study = "--samples study/samples.tsv --annotation study/annotation.gtf"
    dtu(folder, f"run {study} --cache cache --archive --threads 1 --out run")
    with ServerProcess(folder / "data", accounts=True) as server:
        people, link = fill(server.api.set_up(server.setup_code), folder / "study")
        seen = {name: answers(api) for name, api in people.items()}
        users = {user["name"]: user["id"] for user in people["admin"].ok("GET", "/users")}
        people["admin"].ok("PATCH", f"/users/{users['former']}", {"active": False})
        seen["admin"]["/users"] = people["admin"].ok("GET", "/users")
    dtu(folder, "backup backup --data-dir data")
    segments = GeneModels.cut(read_annotation(folder / "study" / "annotation.gtf")).segments.digest
    facts = {
        "tokens": {name: api.headers["Authorization"].split()[1] for name, api in people.items()},
        "link": link["secret"],
        "answers": seen,
        "segments": segments,
        "cache": {path.name: cache_key(path, segments) for path in (folder / "study").glob("*.bam")},
    }
    (folder / "facts.json").write_text(json.dumps(facts))


def cache_key(file, segments):
    """The release's name for a file's entry in a cache. It depends on the file's place, so tests must rename it."""
    status = file.stat()
    key = repr((1, (str(file.resolve()), status.st_size, status.st_mtime_ns), segments, 0))
    return hashlib.sha256(key.encode()).hexdigest()[:32]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[1], "w:xz", preset=9) as archive:
        freeze(Path(scratch))
        for path in sorted(Path(scratch).iterdir()):
            archive.add(path, path.name, filter=without_owner)
