"""Every feature, and how each interface reaches it. A new feature is one entry."""

from pathlib import Path

from playwright.sync_api import Page

from benchmarks.features.lab import Feature, Lab, Visit
from benchmarks.study.data import DESIGN
from tests.browser.steps import choose, pick

DRAWS = 2
_COMPARED = ("usage", "dexseq", "events")
_OUTPUTS = " ".join(f"{name}={{out/{name}}}" for name in _COMPARED)
_IDS = [f"{{id/{name}}}" for name in _COMPARED]
_RUN = "run --folder {files/matrix} --out OUT"
_PROTEINS = "--genome {files/proteins}/genome.fa --domains {files/proteins}/domains.bed"
_USAGE = "/analyses/{id/usage}"


def _import(kind: str, command: str = "inspect {files/KIND}") -> Feature:
    return Feature(
        command.replace("KIND", kind),
        ("/datasets", {"files": {"server_paths": [f"{{server/{kind}}}"]}}),
        Visit(f"/datasets/new?path={{server/{kind}}}", "Only import the data", "#page .tabs"),
    )


def _analysis(name: str, kind: str, **settings: str) -> dict[str, Feature]:
    """The command reads the files each time; the server starts from the dataset that it imported."""
    options = " ".join(f"--{option.replace('_', '-')}={value.replace(' ', '')}" for option, value in settings.items())
    request = {"name": f"Timed {name}", "dataset_id": f"{{id/{kind}}}", "settings": settings}
    form = Visit(f"/analyses/new?like={{id/{name}}}", "Run the analysis", ".analysis-toolbar")
    return {name: Feature(f"run --folder {{files/{kind}}} {options} --out OUT", ("/analyses", request), form)}


def _kept(route: str, file: str) -> Feature:
    return Feature(rest=(route, {"name": file, "files": {"server_paths": [f"{{server/proteins}}/{file}"]}}))


def _view(route: str | None, tab: str, shown: str | None = None, of: str = "usage") -> Feature:
    base = f"/analyses/{{id/{of}}}"
    return Feature(None, route and f"{base}/{route}", Visit(f"{base}/{tab}", shown=shown), growth="drawing")


def _download(route: str, option: str | None = None, of: str = "usage") -> Feature:
    """The command writes such a file at the end of a run, so its figures include that run."""
    base = f"/analyses/{{id/{of}}}"
    return Feature(option and f"{_RUN} {option}", f"{base}/{route}", Visit(f"{base}/export", download=route), "REST")


def _pick_analyses(page: Page, lab: Lab) -> None:
    for name in _COMPARED:
        pick(page, "Analyses", f"Timed {name}")
        page.keyboard.press("Escape")


def _pick_truth(page: Page, lab: Lab) -> None:
    choose(page, Path(str(lab["files/matrix"]), "truth.tsv"))
    page.locator("#evaluation-files table").wait_for()
    _pick_analyses(page, lab)


def _set_draws(page: Page, lab: Lab) -> None:
    page.get_by_text("Check again with other").click()
    page.get_by_label("Draws", exact=True).fill(str(DRAWS))
    page.get_by_role("button", name="Check reliability").click()
    page.locator(".job-progress").wait_for(state="attached")
    page.locator(".job-progress").wait_for(state="detached")


def _simulation(name: str, **more: str) -> dict[str, Feature]:
    scenario = {"genes": "{size.genes}", "groups": "3", "replicates": "{size.donors}", "depth": "{size.fragments}"}
    scenario |= {"min_count": "10"} | more
    options = " ".join(f"--{option.replace('_', '-')}={value}" for option, value in scenario.items())
    form = Visit(f"/simulations/new?like={{id/{name}}}", "Only simulate", "#simulation-benchmark")
    return {name: Feature(f"simulate {options} --out OUT", ("/simulations", {"scenario": scenario}), form)}


FEATURES: dict[str, Feature] = {
    "salmon": _import("salmon"),
    "matrix": _import("matrix"),
    "alignments": _import("alignments", "inspect --full {files/KIND}"),
    "clinical": _import("clinical"),
    "rmats-table": _import("rmats-table"),
    "degraded": _import("degraded", "inspect --full {files/KIND}"),
    "assembly": Feature(
        "run --folder {files/alignments} --assemble --out OUT",
        ("/datasets", {"files": {"server_paths": ["{server/alignments}"]}, "options": {"assemble": True}}),
    ),
    **_analysis("usage", "matrix"),
    **_analysis("paired", "matrix", design=DESIGN),
    **_analysis("dexseq", "matrix", method="dexseq"),
    **_analysis("events", "matrix", bins="event"),
    **_analysis("expression", "matrix", method="deseq2"),
    **_analysis("sleuth", "salmon", method="sleuth"),
    **_analysis("exons", "alignments", bins="dexseq-noaggreg"),
    **_analysis("lsv", "alignments", method="lsv"),
    **_analysis("repeated", "clinical", design="~ (1|donor) + condition * visit", related_samples="merge"),
    **_analysis("paired-dexseq", "matrix", design=DESIGN, method="dexseq"),
    **_analysis("rmats-events", "rmats-table"),
    **_analysis("corrected", "degraded", bins="transcript"),
    **_analysis("polya", "matrix", bins="polya"),
    **_analysis("modules", "alignments", method="diffsplice"),
    **_analysis("event-coverage", "alignments", method="dsplicetype"),
    "genome": _kept("/genomes", "genome.fa"),
    "domains": _kept("/domain-files", "domains.bed"),
    "annotate": Feature(f"annotate --annotation {{files/matrix}}/annotation.gtf {_PROTEINS} --out OUT"),
    "consequences": Feature(
        f"{_RUN} {_PROTEINS}",
        ("/analyses", {"dataset_id": "{id/matrix}", "genome_id": "{id/genome}", "domain_ids": ["{id/domains}"]}),
        Visit("/analyses/new?like={id/consequences}", "Run the analysis", ".analysis-toolbar"),
    ),
    "reliability": Feature(
        f"reliability --folder {{files/matrix}} --draws {DRAWS} --out OUT",
        ("/reliability", {"analysis_id": "{id/usage}", "draws": DRAWS}),
        Visit("/reliability/{id/reliability}", shown="#reliability-hits", fill=_set_draws),
    ),
    "comparison": Feature(
        f"compare {_OUTPUTS} --out OUT",
        ("/comparisons", {"analysis_ids": _IDS}),
        Visit("/comparisons/new", "Compare", "#comparison-overlap", _pick_analyses),
        needs=_IDS,
    ),
    "gene-sets": Feature(rest=("/gene-sets", {"name": "Random", "files": {"server_paths": ["{server/sets}"]}})),
    "enrichment": Feature(
        "enrich {out/usage} --sets {files/sets}/sets.gmt --out OUT",
        _USAGE + "/enrichment?sets={id/gene-sets}",
        Visit(_USAGE + "/gene-sets?sets={id/gene-sets}", shown="#sets-plot"),
    ),
    **_simulation("simulation"),
    **_simulation("simulated-reads", output="bam"),
    "evaluation": Feature(
        f"evaluate --truth {{files/matrix}}/truth.tsv --results {_OUTPUTS} --out OUT",
        (
            "/evaluations",
            {"truth": "truth.tsv", "files": {"server_paths": ["{server/matrix}/truth.tsv"]}, "analysis_ids": _IDS},
        ),
        Visit("/evaluations/new", "Score", "#scores-plot", _pick_truth),
        needs=_IDS,
    ),
    "overview": _view("summary", ""),
    "table": _view("features?sort=delta_usage", "results", ".grid-link"),
    "gene": _view("genes/{gene/usage}", "genes/{gene/usage}", "#gene-model"),
    "coverage": _view("plots/coverage?genes={gene/exons}", "genes/{gene/exons}", "#gene-model", of="exons"),
    "event-page": _view("event-types", "events", "#events-psi", of="events"),
    "switches": _view("switches", "switches", "#switches-listing", of="consequences"),
    "quality": _view("quality", "quality", "#quality-0", of="corrected"),
    "volcano": _view(None, "plots"),
    "heat-map": _view("plots/heat-map", "heat-map"),
    "samples": _view("plots/pca", "samples"),
    "diagnostics": _view("plots/p-values", "diagnostics"),
    "report": _download("report.html", "--report"),
    "anndata": _download("export/anndata.h5ad", "--anndata"),
    "archive": _download("export/archive.zip", "--archive"),
    "tsv": _download("matrices/usage.tsv"),
    "excel": _download("tables/features.xlsx"),
    "figure": Feature(_RUN + " --figure {gene/usage}", _USAGE + "/figures/gene.svg?gene={gene/usage}", growth="REST"),
    "backup": Feature("backup OUT --data-dir {data}", needs=["{id/usage}", "{id/exons}"]),
    "restore": Feature("restore {out/backup} --data-dir OUT"),
}
