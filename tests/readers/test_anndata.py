import json

import anndata
import numpy as np

from dtu_engine.analysis.pipeline import analyse
from dtu_engine.export.anndata import to_anndata, write_anndata
from dtu_engine.settings import Settings
from tests.readers import studies
from tests.readers.studies import IDS, ROWS, SAMPLES, SCALED, load


def test_a_result_reads_back_with_counts_sheet_and_tables(tmp_path):
    studies.salmon(tmp_path, dtype="<f8")
    studies.gtf(tmp_path)
    dataset = load(tmp_path, [row | {"dose mg/kg": "low"} for row in ROWS])
    result = analyse(dataset, Settings(method="limma", filter="none"))
    write_anndata(result, tmp_path / "result.h5ad")
    data = anndata.read_h5ad(tmp_path / "result.h5ad")
    assert (list(data.obs_names), list(data.var_names)) == (SAMPLES, IDS)
    assert np.allclose(data.X, SCALED.T) and set(filter(None, data.layers)) == {"reads", "length", "variance"}
    assert data.obs["condition"].tolist() == ["wt", "wt", "ko", "ko"] and "dose mg_kg" in data.obs
    assert data.var["start"].iloc[0] == 10_001
    assert np.array_equal(data.var["p_value"], result.features["p_value"], equal_nan=True)
    about = data.uns["dtu"]
    assert about["genes"]["gene_id"].tolist() == result.genes["gene_id"].tolist()
    assert list(about["contrasts"]) == ["ko vs wt"] and json.loads(about["run"])["settings"]["method"] == "limma"
    assert to_anndata(dataset.counts, dataset.samples).shape == (4, 6)
