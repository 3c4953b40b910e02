"""One whole study through each interface, which must all give the same numbers. Its size is DTU_STUDY_GENES."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import DTU, Bench, Figure
from benchmarks.study.data import CONTRASTS, Outcome, differences, write_study
from dtu_engine.compute.runtime import Runtime, available_cores

FRAGMENTS_PER_GENE = 50
DRAWS = 10


def measure(bench: Bench) -> Iterator[Figure]:
    genes = int(os.environ.get("DTU_STUDY_GENES", 20_000))
    results = write_study(bench.scratch / f"study-{genes}", genes, FRAGMENTS_PER_GENE, Runtime(available_cores()))
    size = f"24 samples, {genes:,} genes, {genes * FRAGMENTS_PER_GENE:,} fragments a sample"
    outcomes, started = [], time.perf_counter()
    for name, outcome in _walks(bench, results):
        yield Figure(f"The whole study {name}", time.perf_counter() - started, "s", detail=size)
        outcomes.append(outcome)
        started = time.perf_counter()
    unequal = [name for outcome in outcomes[1:] for name in differences(outcomes[0], outcome)]
    yield Figure("Result tables that differ between interfaces", len(unequal), "", "0", ", ".join(unequal))
    true = set(pd.read_csv(results.parent / "truth.tsv", sep="\t").query("status == 1")["gene_id"])
    for kind in ("transcripts", "exons", "events"):
        called = [outcomes[0].called(kind, contrast) for contrast in CONTRASTS]
        detail = (
            f"{len(called[0] - true)} of them false, {len(true)} true genes, {len(called[2])} calls between the drugs"
        )
        yield Figure(f"Genes called for drugA on {kind}", len(called[0]), "", detail=detail)


def _walks(bench: Bench, results: Path) -> Iterator[tuple[str, Outcome]]:
    from playwright.sync_api import expect

    from benchmarks._site import browse, serve
    from benchmarks.study.browser import walk_browser
    from benchmarks.study.commands import walk_commands
    from benchmarks.study.rest import walk_rest

    expect.set_options(timeout=60_000)
    with serve(bench, accounts=True) as server:
        api = server.api.set_up(server.setup_code)
        yield "on the command line", walk_commands(_dtu, results, server.data_dir.parent, api, DRAWS)
        yield "over REST", walk_rest(api, results, DRAWS)
        with browse(server) as page:
            yield "in the browser", walk_browser(page, results, DRAWS)


def _dtu(*arguments: object) -> str:
    return subprocess.run([DTU, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True).stdout
