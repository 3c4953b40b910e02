"""The explorer on 600,000 features by 100 samples, against the same pages on a study the size of the demo.

Times are the CPU time of whole requests to the application in this process, as the browser makes them. Both studies
are isoform counts with gene models, so neither gene page draws coverage.
"""

import json
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from app.server import create_app
from backend.services.demo import SCENARIO
from backend.services.results import open_analysis
from benchmarks.harness import Bench, Figure, timed
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.results.rows import Thresholds, hit_rows
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate
from tests.backend.servers import in_process
from tests.explorer.studies import components, draw, install

LARGE = Scenario(genes=85_000, replicates=50, depth=30_000_000)
SORTS = ("delta_usage", "mean_count", "gene_name", "feature_id", "p_value", "usage_tested", "usage_reference")
PAGES = ("", "plots", "heat-map", "samples", "diagnostics")


def measure(bench: Bench) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder, in_process(Path(folder) / "data", create_app) as api:
        demo = install(api.context, analyse(simulate(SCENARIO.model_copy(update={"output": "counts"})).count_dataset()))
        result, installed = analyse(simulate(LARGE).count_dataset()), []
        stored = timed(lambda: installed.append(install(api.context, result)), repeats=1)  # noqa: F821
        size = "{:,} features by {} samples".format(*result.counts.values.shape)
        del result
        large = installed[0]
        megabytes = open_analysis(api.context, large).path.stat().st_size / 1e6
        yield Figure("Writing the result file", stored.cpu, "s", detail=f"{size}, {megabytes:.0f} MB")

        draw(api.http, f"/analyses/{demo}/genes")
        first = timed(lambda: draw(api.http, f"/analyses/{large}/genes"), repeats=1)
        yield Figure("First gene page, which loads the tables", 1000 * first.cpu, "ms")
        for what, requests in (("Gene page", _gene_pages), ("First sort of the feature table by a column", _sorts)):
            small, big = (_median_ms(requests(api, analysis)) for analysis in (demo, large))
            yield Figure(what, big / small, "times the demo's", "2 or less", f"{big:.0f} ms against {small:.0f} ms")

        sizes = {}
        for page in PAGES:
            responses: list[Any] = []
            cost = timed(lambda: responses.append(draw(api.http, f"/analyses/{large}/{page}")), repeats=2)  # noqa: B023
            graphs = [part["props"] for part in components(responses[0].json()) if part["type"] == "Graph"]
            sizes |= {graph["id"]: len(json.dumps(graph["figure"], separators=(",", ":"))) for graph in graphs}
            yield Figure(f"Page '{page or 'overview'}'", 1000 * cost.cpu, "ms", detail=f"{len(graphs)} plots")
        largest = max(sizes, key=sizes.__getitem__)
        yield Figure("Largest plot", sizes[largest] / 1e6, "MB", "5 or less", largest)


def _median_ms(requests: list[Callable[[], object]]) -> float:
    """Each request is made once, so that none finds its answer in a cache."""
    return 1000 * statistics.median(timed(request, repeats=1).cpu for request in requests)


def _gene_pages(api: Any, analysis: str) -> list[Callable[[], object]]:
    result = open_analysis(api.context, analysis)
    genes = result.table("genes")["gene_id"].take(hit_rows(result, "genes", Thresholds())[1:31])
    return [partial(draw, api.http, f"/analyses/{analysis}/genes/{gene}") for gene in genes]


def _sorts(api: Any, analysis: str) -> list[Callable[[], object]]:
    def sort(column: str, direction: str) -> None:
        request = {"startRow": 0, "endRow": 100, "sortModel": [{"colId": column, "sort": direction}]}
        body = {
            "output": "analysis-grid.getRowsResponse",
            "outputs": {"id": "analysis-grid", "property": "getRowsResponse"},
            "inputs": [{"id": "analysis-grid", "property": "getRowsRequest", "value": request}],
            "state": [
                {"id": "analysis-rows", "property": "data", "value": {"level": "features"}},
                {"id": "analysis-view", "property": "data", "value": {"analysis_id": analysis}},
            ],
        }
        answer = api.http.post("/_dash-update-component", json=body).json()
        assert len(answer["response"]["analysis-grid"]["getRowsResponse"]["rowData"]) == 100

    return [partial(sort, column, "desc" if at % 2 else "asc") for at, column in enumerate(SORTS)]
