"""Small results of every shape that the explorer has to show, and a way to put one on a server."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from backend.config import RESULT_FILE
from backend.kinds import analysis
from backend.services import items
from dtu_engine.analysis.pipeline import analyse
from dtu_engine.annotation.models import Annotation
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.results.store import write_result
from dtu_engine.settings import Settings

GENES = 120
CHANGED = 12
"""The first genes swap their first two isoforms outside the reference group."""
HOSTILE = "<img src=x onerror=alert(1)></script>%{x}"

# On the + strand: all four exons; the second one skipped; and the last intron retained, without a coding region.
_ISOFORMS = (
    [(0, 300), (2000, 2090), (5000, 5200), (6000, 6900)],
    [(0, 300), (5000, 5200), (6000, 6900)],
    [(0, 300), (2000, 2090), (5000, 6900)],
)
_BINS = [(0, 300), (2000, 2090), (5000, 5200), (5200, 6000), (6000, 6900)]
_MEMBERS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1], [0, 0, 1], [1, 1, 1]])


def start_of(gene):
    return 10_000 * (gene + 1)


def annotation(names):
    rows, exons = [], []
    for gene in range(GENES):
        start = start_of(gene)
        for number, own in enumerate(_ISOFORMS, 1):
            coding = (start + 100, start + 6100) if number < 3 else (-1, -1)
            name = names[gene]
            rows.append((f"T{gene}.{number}", f"{name}-20{number}", f"G{gene}.7", name, "", "", "chr1", "+", *coding))
            exons.append(np.add(own, start))
    columns = "transcript_id transcript_name gene_id gene_name gene_biotype transcript_biotype chrom strand"
    table = pd.DataFrame(rows, columns=[*columns.split(), "cds_start", "cds_end"])
    return Annotation(table, np.append(0, np.cumsum([len(own) for own in exons])), *np.concatenate(exons).T.copy())


def isoforms(groups=("control", "treated"), replicates=4, names=None):
    rng, models = np.random.default_rng(5), annotation(names or [f"Sym{gene}" for gene in range(GENES)])
    sheet = pd.DataFrame(
        [(f"{group}_{n}", group, f"d{n}", str(20.5 + 7 * n)) for group in groups for n in range(replicates)],
        columns=["sample", "condition", "donor", "age"],
    ).set_index("sample")
    shares = np.tile([0.7, 0.28, 0.02], (GENES, len(sheet), 1))
    shares[CHANGED::2] = [0.5, 0.3, 0.2]
    shares[:CHANGED, replicates:] = [0.2, 0.78, 0.02]
    level = np.geomspace(3000, 30, GENES)[:, None] * rng.lognormal(0, 0.1, (GENES, len(sheet)))
    level[:3, replicates:] *= 4
    level[-1] = 0
    values = rng.poisson(rng.gamma(300 * shares) / 300 * level[:, :, None]).transpose(0, 2, 1).reshape(-1, len(sheet))
    features = models.transcripts.rename(columns={"transcript_id": "feature_id"})[
        ["feature_id", "gene_id", "gene_name"]
    ]
    counts = Counts.grouped(features, sheet.index, values, "transcript", False, {"variance": 1.5 * values + 0.1})
    return Dataset(sheet, counts, annotation=models)


def _placed(dataset, spans, prefix, **columns):
    genes = dataset.annotation.transcripts[::3]
    rows = [
        (f"{id}:{prefix}{number:03}", id, name, "chr1", start_of(gene) + start, start_of(gene) + end, "+")
        for gene, (id, name) in enumerate(zip(genes["gene_id"], genes["gene_name"], strict=True))
        for number, (start, end) in enumerate(spans, 1)
    ]
    return pd.DataFrame(rows, columns=["feature_id", "gene_id", "gene_name", "chrom", "start", "end", "strand"]).assign(
        **columns
    )


def exons():
    dataset = isoforms()
    values = (_MEMBERS @ dataset.counts.values.reshape(GENES, 3, -1)).reshape(GENES * len(_BINS), -1)
    counts = Counts.grouped(_placed(dataset, _BINS, "E"), dataset.samples.index, values, "exon", True)
    return replace(dataset, counts=counts)


def events():
    dataset = isoforms()
    reads = dataset.counts.values.reshape(GENES, 3, -1)
    values = np.stack([reads[:, 0] + reads[:, 2], reads[:, 2]], axis=1).reshape(2 * GENES, -1)
    features = _placed(dataset, [_BINS[1], _BINS[3]], "V", feature_type=["SE", "RI"] * GENES)
    layers = {"total": np.repeat(reads.sum(axis=1), 2, axis=0)}
    return replace(dataset, counts=Counts.grouped(features, dataset.samples.index, values, "event", True, layers))


def bare():
    """A count table and nothing else."""
    dataset = isoforms()
    features = dataset.counts.features[["feature_id", "gene_id"]]
    return Dataset(dataset.samples, Counts.grouped(features, dataset.samples.index, dataset.counts.values))


def hostile():
    names = [HOSTILE, "=1+1", "a/b?c#d", *(f"Sym{gene}" for gene in range(3, GENES))]
    return isoforms(("<b>ctl</b>", HOSTILE), names=names)


STUDIES = {
    "isoforms": (isoforms, {"design": "~ donor + condition"}),
    "exons": (exons, {}),
    "events": (events, {}),
    "bare": (bare, {"method": "dexseq"}),
    "no replicates": (lambda: isoforms(replicates=1), {}),
    "three groups": (lambda: isoforms(("A", "B", "C")), {"contrast": ["any", "B vs A", "C vs B"]}),
    "slope": (isoforms, {"design": "~ age + condition", "contrast": ["age"]}),
    "expression": (isoforms, {"method": "limma-trend"}),
    "sleuth": (isoforms, {"method": "sleuth"}),
    "derived events": (isoforms, {"bins": "event"}),
    "genes only": (isoforms, {"method": "jsd"}),
    "hostile": (hostile, {}),
}


@cache
def result_of(name):
    make, settings = STUDIES[name]
    return analyse(make(), Settings(**settings))


def install(context, result, name="Study"):
    """Put a result on a server without running a job, and return the analysis's ID."""
    item = items.create_item(context, analysis.KIND, name, result.record.settings, summary=result.record)
    write_result(result, items.item_folder(context, item.id) / RESULT_FILE)
    return item.id


def draw(http, address):
    """Ask the server for a page's content, as the browser does."""
    body = {
        "output": "..top-bar.children...page.children..",
        "outputs": [{"id": id, "property": "children"} for id in ("top-bar", "page")],
        "inputs": [{"id": "route", "property": "data", "value": {"address": address}}],
        "changedPropIds": ["route.data"],
    }
    return http.post("/_dash-update-component", json=body).raise_for_status()


def components(tree):
    """Every component in a drawn page."""
    if isinstance(tree, dict) and "props" in tree:
        yield tree
        yield from components(tree["props"].get("children"))
    elif isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from components(child)
