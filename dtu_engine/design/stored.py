"""A Design as plain data for a result file. Its strata are not kept, since only the test needs them."""

from typing import Any

import numpy as np
import pandas as pd

from dtu_engine.design.model import ANY_DIFFERENCE, Contrast, Curve, Design, Grouping, pairing_column
from dtu_engine.design.terms import columns_of


def plain_design(design: Design) -> dict[str, Any]:
    """All but `samples`, ready for JSON."""
    names = ("formula", "terms", "matrix", "columns", "contrasts", "grouping", "donor_column")
    return {name: _plain(getattr(design, name)) for name in names}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, Contrast | Curve | Grouping):
        return {name: _plain(part) for name, part in vars(value).items()}
    return [_plain(part) for part in value] if isinstance(value, tuple) else value


def design_from(plain: dict[str, Any], samples: pd.DataFrame) -> Design:
    plain = plain if "grouping" in plain else _upgraded(plain, samples)
    return Design(
        samples=samples,
        formula=plain["formula"],
        terms=tuple(map(tuple, plain["terms"])),
        matrix=np.array(plain["matrix"]),
        columns=tuple(plain["columns"]),
        contrasts=tuple(_contrast(entry) for entry in plain["contrasts"]),
        grouping=_grouping(plain["grouping"]),
        donor_column=plain["donor_column"],
    )


def _upgraded(plain: dict[str, Any], samples: pd.DataFrame) -> dict[str, Any]:
    """The first format always grouped by `condition`, and named a term's contrast after its columns."""

    def cells(*columns: str) -> dict[str, Any]:
        grouped = samples.groupby(list(columns), observed=True)
        names, index = grouped.size().index.to_frame().astype(str).agg(", ".join, axis=1), grouped.ngroup().to_numpy()
        rows = pd.DataFrame(plain["matrix"]).groupby(index).mean().to_numpy()
        return {"columns": columns, "names": names.tolist(), "index": index, "rows": rows}

    def contrast(entry: dict[str, Any]) -> dict[str, Any]:
        named = [name for name in entry["name"].split(":") if entry["reference"] is None and name in others]
        numeric = [name for name in named if samples[name].dtype != "category"]
        no_fit = np.empty((len(own["names"]), 0, len(plain["columns"])))
        return entry | {
            "among": own["names"] if entry["name"] == ANY_DIFFERENCE else (),
            "curve": {"column": numeric[0], "points": [], "rows": no_fit} if numeric else None,
            "grouping": cells(*named, "condition") if named and not numeric else None,
        }

    own = cells("condition") | {"rows": plain["group_rows"]}
    others = [name for name in columns_of(map(tuple, plain["terms"])) if name != "condition"]
    donor = pairing_column(samples, others, own["index"])
    return plain | {"grouping": own, "donor_column": donor, "contrasts": list(map(contrast, plain["contrasts"]))}


def _grouping(plain: dict[str, Any]) -> Grouping:
    return Grouping(tuple(plain["columns"]), tuple(plain["names"]), np.array(plain["index"]), np.array(plain["rows"]))


def _contrast(plain: dict[str, Any]) -> Contrast:
    arrays: dict[str, Any] = {"matrix": np.array(plain["matrix"]), "among": tuple(plain["among"])}
    if grouping := plain.get("grouping"):
        arrays["grouping"] = _grouping(grouping)
    if curve := plain.get("curve"):
        arrays["curve"] = Curve(curve["column"], np.array(curve["points"]), np.array(curve["rows"]))
    return Contrast(**plain | arrays)
