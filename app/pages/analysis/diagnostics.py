"""Did the test behave? Its p-values, the variances that it saw, and the model that it fitted."""

from typing import Any

from dash import html

from app import exhibits
from app.components.layout import notes
from app.pages.analysis.frame import View, redraws, tab
from app.pages.analysis.results import level_switch
from dtu_engine.results.file import Level


@tab("diagnostics", "Diagnostics", order=60)
def diagnostics(view: View, level: Level = "genes") -> list[Any]:
    result, query = view.result, view.plot_query(level=level)
    shown = (
        [exhibits.p_values(result, query), exhibits.qq(result, query), *exhibits.variances(result, query)]
        if view.tested
        else []
    )
    cards = [
        view.plot(f"diagnostics-{at}", exhibit)
        for at, exhibit in enumerate([*shown, exhibits.design_matrix(result, query)])
    ]
    return [
        notes(result.record.notes),
        html.Div(level_switch(view, "diagnostics-level", level), hidden=not view.tested),
        html.Div(cards, className="pairs"),
    ]


redraws("diagnostics-level", "level")
