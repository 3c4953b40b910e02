"""Gathering a result's findings and figures into one HTML file that needs no server and no network."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import plotly.io as pio
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from app import exhibits
from app.report.figure import gene_exhibits
from app.scripts import STATIC
from dtu_engine.catalog.methods import METHODS
from dtu_engine.inputs import Inputs
from dtu_engine.proteins.files import ProteinFiles
from dtu_engine.reliability.options import Findings
from dtu_engine.result import Result
from dtu_engine.results.events import has_events
from dtu_engine.results.file import ResultFile, open_result
from dtu_engine.results.gene import load_gene
from dtu_engine.results.names import feature_names
from dtu_engine.results.plots import PlotQuery, has_usage_maps, top_features
from dtu_engine.results.repeat import command_line
from dtu_engine.results.rows import Thresholds, finest_level, has_tests, hit_rows
from dtu_engine.results.store import write_result
from dtu_engine.results.summary import findings, methods, summarise
from dtu_engine.views.gene import Gene
from dtu_engine.views.sashimi import Sashimi, gene_sashimi
from dtu_engine.views.sentences import describe_change, describe_switch, p_text

if TYPE_CHECKING:
    from dtu_engine.counting.alignments import Alignments

Tracks = Callable[[Gene], Sashimi | None]

_LISTED_GENES = 50
_DRAWN_GENES = 8
"""Shared among the contrasts."""
_MOST_CONTRASTS = 8


@dataclass(frozen=True)
class Stored:
    """A result as a server keeps it, which is what figures are drawn from."""

    file: Path
    alignments: Path | None

    def tracks(self, gene: Gene) -> Sashimi | None:
        return gene_sashimi(self.alignments, gene) if self.alignments else None

    def write_report(
        self, path: Path, inputs: Inputs, reliability: Findings | None = None, proteins: ProteinFiles | None = None
    ) -> None:
        result = open_result(self.file)
        command = command_line(result.record.settings, inputs, proteins or ProteinFiles())
        report = render_report(result, "DTU Explorer report", Thresholds(), command, self.tracks, reliability)
        path.write_text(report, "utf-8")


@contextmanager
def stored(result: Result, alignments: "Alignments | None" = None) -> Iterator[Stored]:
    """Keep a result that is in memory in a temporary folder. With `alignments`, gene figures show the reads."""
    with tempfile.TemporaryDirectory() as scratch:
        kept = Stored(Path(scratch) / "result.sqlite", Path(scratch) / "alignments" if alignments else None)
        write_result(result, kept.file)
        if alignments and kept.alignments:
            alignments.save(kept.alignments)
        yield kept


def render_report(
    result: ResultFile,
    title: str,
    thresholds: Thresholds,
    command: str,
    tracks: Tracks,
    reliability: Findings | None,
) -> str:
    """The chosen contrast comes first."""
    record = result.record
    names = list(dict.fromkeys([result.contrast(thresholds.contrast).name, *(each.name for each in record.contrasts)]))
    shown = names[:_MOST_CONTRASTS]
    genes_each = max(_DRAWN_GENES // len(shown), 2)
    loader = jinja2.PackageLoader("app.report", "")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    # Plotly's JSON escapes every <, so that no label can close the script element that holds it.
    environment.filters |= {"figure": lambda figure: Markup(pio.to_json(figure, validate=False)), "p_value": p_text}
    return environment.get_template("report.html.jinja").render(
        title=title,
        today=date.today().isoformat(),
        result=result,
        record=record,
        method=METHODS[record.settings.method].label,
        features=exhibits.things(result, "features"),
        thresholds=thresholds,
        findings=findings(result),
        contrasts=[
            _contrast(result, thresholds.model_copy(update={"contrast": name}), genes_each, tracks) for name in shown
        ],
        other_contrasts=names[_MOST_CONTRASTS:],
        reliability=reliability,
        reliability_figures=exhibits.reliability(reliability).values() if reliability else [],
        sample_figures=_sample_figures(result),
        quality_figures=exhibits.rna_quality(result),
        methods=methods(result, thresholds),
        command=command,
        settings=record.settings.model_dump_json(indent=2),
        plotly=Markup(get_plotlyjs()),
        drawing=Markup((STATIC / "figures.js").read_text("utf-8")),
    )


def _contrast(result: ResultFile, thresholds: Thresholds, genes: int, tracks: Tracks) -> dict[str, Any]:
    query, tested = PlotQuery(**dict(thresholds)), has_tests(result, thresholds.contrast)
    level = finest_level(result, thresholds.contrast)
    figures = [exhibits.volcano(result, level, thresholds), exhibits.p_values(result, query)] if tested else []
    figures += [exhibits.headline_plot(result, thresholds), exhibits.fate(result, query)]
    figures += [exhibits.events_by_type(result, thresholds)] if tested and has_events(result) else []
    best = result.table("genes", thresholds.contrast).take(hit_rows(result, "genes", thresholds)[:_LISTED_GENES])
    tops = feature_names(result).take(top_features(result, thresholds.contrast, best.index.to_numpy()))
    return {
        "summary": summarise(result, thresholds),
        "tested": tested,
        "figures": figures,
        "switches": exhibits.switches_for_report(result, thresholds),
        "best": best.assign(top_feature=tops.to_numpy()).to_dict("records"),
        "genes": [_gene(load_gene(result, id, thresholds), thresholds, tracks) for id in best["gene_id"][:genes]],
    }


def _gene(gene: Gene, thresholds: Thresholds, tracks: Tracks) -> dict[str, Any]:
    figures = gene_exhibits(gene, tracks(gene))
    figures[1:1] = filter(None, [exhibits.proteins(gene)])
    words = " ".join(filter(None, [describe_change(gene, thresholds.q), describe_switch(gene)]))
    return {"label": gene.label, "words": words, "figures": figures}


def _sample_figures(result: ResultFile) -> list[exhibits.Exhibit]:
    bases = ["usage", "expression"] if has_usage_maps(result) else ["expression"]
    queries, shape = (
        [PlotQuery.model_validate({"basis": basis}) for basis in bases],
        next(iter(exhibits.shape_columns(result)), None),
    )
    maps = [exhibits.pca(result, query, shape_by=shape) for query in queries]
    others = [exhibits.distances(result, queries[0]), exhibits.reads(result), exhibits.fragment_lengths(result)]
    return [*maps, *filter(None, others)]
