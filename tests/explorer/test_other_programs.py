"""What we export, in the programs that people open it with. Each test skips where its program is absent."""

import shutil
import subprocess
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest

from dtu_engine.comparison.outputs import TableName
from tests.evaluation.test_metrics import evaluate

_NO_ICOBRA = 77


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_libreoffice_reads_every_kind_of_workbook_as_it_was_written(explorer, analysis_of, tmp_path):
    analyses = [analysis_of("hostile"), analysis_of("isoforms")]
    gmt = explorer.upload("sets.gmt", "\t".join(["=SUM(A1)", "", *(f"G{number}.7" for number in range(20))]))
    sets = explorer.make("/gene-sets", {"name": "Sets", "files": {"uploads": [gmt]}})
    own = f"/analyses/{analyses[0]}"
    both = f"/comparisons/{explorer.make('/comparisons', {'analysis_ids': analyses, 'validated': ['G1.7']})}"
    tables = [
        *(f"{own}/tables/{name}" for name in ("genes", "features")),
        *(f"{own}/matrices/{name}" for name in ("counts", "normalised", "usage")),
        *(f"{own}/switches/tables/{name}" for name in ("switches", "summary", "isoforms", "domains")),
        *(f"{both}/tables/{name}" for name in get_args(TableName)),
    ]
    addresses = [f"{table}.xlsx" for table in tables] + [f"{each}/enrichment.xlsx?sets={sets}" for each in (own, both)]
    books = [tmp_path / f"{number}.xlsx" for number in range(len(addresses))]
    for book, address in zip(books, addresses, strict=True):
        book.write_bytes(explorer.get(address).raise_for_status().content)

    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    subprocess.run([*office, "--convert-to", "xlsx", "--outdir", tmp_path / "saved", *books], check=True)
    for book, address in zip(books, addresses, strict=True):
        ours, theirs = (pd.read_excel(path, None, engine="calamine") for path in (book, tmp_path / "saved" / book.name))
        assert list(theirs) == list(ours)
        for name in ours:
            pd.testing.assert_frame_equal(theirs[name], ours[name], check_dtype=False, atol=0, obj=address)
    assert "=1+1" in pd.read_excel(tmp_path / "saved" / books[0].name, engine="calamine")["gene_name"].tolist()


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_icobra_reads_our_export_and_gives_our_fdr_and_tpr(shared, tmp_path):
    files = [shared / "results/icobra" / f"cobradata_example_{name}.txt" for name in ("truth", "results")]
    ours = evaluate(tmp_path, *files).query("stratum == 'overall' or stratum.str.startswith('expr_cat')")
    done = subprocess.run(["Rscript", Path(__file__).with_name("icobra.R"), tmp_path, "expr_cat"], check=False)
    if done.returncode == _NO_ICOBRA:
        pytest.skip("iCOBRA is not installed")
    theirs = pd.read_csv(tmp_path / "theirs.csv")
    theirs["threshold"] = theirs["thr"].str.removeprefix("thr").astype(float)
    both = ours.merge(
        theirs, left_on=["method", "stratum", "threshold"], right_on=["basemethod", "splitval", "threshold"]
    )
    assert len(both) == len(ours) == 45
    assert both[["fdr", "tpr"]].to_numpy() == pytest.approx(both[["FDR", "TPR"]].to_numpy(), abs=1e-6)
