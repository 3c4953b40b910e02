"""A reliability check: the study analysed again in subsets."""

import plotly.graph_objects as go

from app.exhibits.exhibit import Exhibit
from app.figures.comparison import agreement_matrix
from app.figures.reliability import Measure, by_replicates, reads_or_replicates
from dtu_engine.catalog.methods import METHODS
from dtu_engine.reliability.options import Findings

_BY_REPLICATES: dict[Measure, tuple[str, str]] = {
    "calls": ("Calls", "Genes called in random subsets. Points are medians and bars standard errors."),
    "recall": ("Recall", "The share of the genes called with all samples that a subset calls too."),
    "precision": ("Precision", "The share of a subset's calls that are called with all samples too."),
    "matched_fdr": (
        "False calls, estimated",
        "Mock genes under the real comparison's p-value cut-off, over the real calls. The line is the rate asked for.",
    ),
    "mock_fdr": (
        "Calls in mock comparisons",
        "The estimate of Mehmood et al. (2020). It shows gross errors, but is near zero for a nearly right test.",
    ),
}


def reliability(found: Findings) -> dict[str, Exhibit]:
    """The figures of a reliability check, by name."""

    def exhibit(title: str, figure: go.Figure, caption: str, table: str) -> Exhibit:
        return Exhibit(title, figure, caption, f"reliability/{table}.tsv", {"contrast": found.contrast})

    labels = [METHODS[name].label for name in found.methods]
    shown: dict[str, Exhibit] = {
        name: exhibit(title, by_replicates(found, name), words, "subsets")
        for name, (title, words) in _BY_REPLICATES.items()
    }
    words = f"{labels[0]}. The curve that falls faster shows what the study is short of."
    shown["depth"] = exhibit("Reads or replicates?", reads_or_replicates(found), words, "depth")
    if len(labels) > 1:
        words = f"The share of their top {found.top:,} genes that two methods have in common, on all samples."
        shown["overlap"] = exhibit("Overlap", agreement_matrix(labels, found.overlap, "Shared"), words, "overlap")
    return shown
