"""The short names by which pages and figures call a result's genes and features."""

import re

import pandas as pd

from dtu_engine.results.file import ResultFile
from dtu_engine.views.gene import event_names, without_gene

_LONGEST_GENE = 20


def gene_labels(genes: pd.DataFrame) -> pd.Series:
    """The symbol where there is one, else the ID."""
    names = genes["gene_name"].astype("str")
    return names.where(names > "", genes["gene_id"])


def feature_names(result: ResultFile) -> pd.Series:
    """For each feature: an isoform's name, an event's type and number, or else its ID without the gene's."""

    def name() -> pd.Series:
        features = result.table("features")
        if (events := event_names(features, result.record.feature_kind)) is not None:
            return events
        ids = features["feature_id"].astype("str")
        names = features.get("feature_name", pd.Series("", ids.index)).astype("str").replace("", None)
        if result.record.feature_kind == "transcript" and names.isna().any() and (annotation := result.annotation):
            known = annotation.transcripts.drop_duplicates("transcript_id").set_index("transcript_id")
            names = names.fillna(ids.map(known["transcript_name"].replace("", None)))
        prefixed = names.isna() & ids.str.contains("[:;]")
        own = map(without_gene, ids[prefixed].tolist(), features["gene_id"][prefixed].tolist())
        return names.fillna(pd.Series(own, ids.index[prefixed], "str")).fillna(ids)

    return result.cached("feature_names", name)


def feature_labels(result: ResultFile, features: pd.DataFrame) -> list[str]:
    """With the gene, as in `ABI1 E005` or `ABI1-201`. `features` has its rows' positions as its index."""
    labels, names = [], feature_names(result).take(features.index).tolist()
    columns = (gene_labels(features), features["gene_id"], features["feature_id"])
    for name, gene, gene_id, id in zip(names, *(column.tolist() for column in columns), strict=True):
        if id == gene_id:
            labels.append(gene)
        elif name.startswith(gene) or (gene == gene_id and name == id):
            labels.append(name)
        else:
            labels.append(f"{gene if len(gene) <= _LONGEST_GENE else re.sub('[+].+', '+…', gene)} {name}")
    return labels
