import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from dtu_engine.io.tsv import for_users
from dtu_engine.results.plots import PLOTS
from tests.explorer.studies import CHANGED, GENES, HOSTILE, result_of, start_of


@pytest.fixture
def get(explorer, analysis_of):
    return lambda study, path, **query: explorer.get(f"/analyses/{analysis_of(study)}/{path}", params=query)


def ids(response, column="gene_id"):
    return [row[column] for row in response.raise_for_status().json()["rows"]]


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("column", ["q_value", "delta_usage", "start", "gene_name", "reason"])
def test_pages_join_up_to_the_sorted_table_with_gaps_last(get, column, descending):
    pages = [
        get("exons", "features", sort=column, descending=descending, offset=at, limit=250).json()
        for at in (0, 250, 500)
    ]
    found = pd.DataFrame([row for page in pages for row in page["rows"]])
    whole = for_users(result_of("exons").features)
    assert sorted(found["feature_id"]) == sorted(whole["feature_id"]) and pages[0]["total"] == len(whole)
    expected = whole[column].replace("", None).sort_values(ascending=not descending).dropna().tolist()
    assert found[column].tolist()[: len(expected)] == expected


def test_filters_combine(get):
    genes = result_of("isoforms").genes
    expected = genes.query("q_value <= 0.01 and abs(delta_usage) >= 0.48 and mean_count > 2200 and switch")
    query = {"show": "hits", "q": 0.01, "effect": 0.48, "where": ["mean_count > 2200", "switch=TRUE"]}
    assert 0 < len(expected) < CHANGED
    assert sorted(ids(get("isoforms", "genes", **query))) == sorted(expected["gene_id"])


def test_each_contrast_has_its_own_rows(get):
    totals = [
        get("three groups", "genes", show="hits", q=0.001, contrast=name).json()["total"]
        for name in ("any difference", "B vs A", "C vs B")
    ]
    assert totals == [CHANGED, CHANGED, 0]


def test_without_p_values_real_changes_come_before_counting_noise(get):
    assert set(ids(get("no replicates", "genes", limit=CHANGED))) == {f"G{gene}.7" for gene in range(CHANGED)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" sym117 ", ["G117.7"]),
        ("g117.", ["G117.7"]),
        ("T117.2", ["G117.7"]),
        (f"chr1:{start_of(5) + 6900:,}-{start_of(6) + 1:,}", ["G5.7", "G6.7"]),
        (f"1:{start_of(5) + 6901}-{start_of(6)}", []),
        (f"1:{start_of(5) + 1}", ["G5.7"]),
        ("chr2:1-99999999", []),
        (".*", []),
    ],
)
def test_search_by_symbol_id_or_region(get, text, expected):
    assert sorted(ids(get("isoforms", "genes", search=text))) == expected


def test_an_exact_symbol_is_suggested_before_better_hits(get):
    assert get("isoforms", "search", text="SYM1").json()[0]["gene_name"] == "Sym1"


@pytest.mark.parametrize("name", ["G4.7", "G4", "g4.9", "sym4", "T4.1"])
def test_a_gene_gives_the_numbers_that_were_tested(get, name):
    found, counts = get("isoforms", f"genes/{name}").json(), result_of("isoforms").counts
    np.testing.assert_array_equal(found["counts"], counts.values[12:15])
    np.testing.assert_allclose(found["usage"], counts.usage(slice(12, 15)))
    assert np.mean(found["usage"][0][4:]) == pytest.approx(found["features"][0]["usage_tested"], abs=1e-6)
    assert found["isoforms"][1]["exons"][0] == [start_of(4) + 1, start_of(4) + 300]
    assert [isoform["prefiltered"] for isoform in found["isoforms"]] == [False, False, True]


def test_an_events_usage_is_over_its_own_total(get):
    np.testing.assert_allclose(
        get("events", "genes/Sym4").json()["usage"], result_of("events").counts.usage(slice(8, 10))
    )


def test_next_steps_through_the_hits_in_the_tables_order(get):
    hits, walked = ids(get("isoforms", "genes", show="hits")), []
    gene = get("isoforms", "genes/Sym40").json()["neighbours"]["next"]
    while gene:
        near = get("isoforms", f"genes/{gene}").json()["neighbours"]
        assert (near["rank"], near["previous"]) == (len(walked) + 1, walked[-1] if walked else None)
        walked.append(gene)
        gene = near["next"]
    assert walked == hits and len(hits) >= CHANGED


def test_the_summary_accounts_for_every_gene_feature_and_count(get):
    summary, fate = get("isoforms", "summary", q=0.001).json(), get("isoforms", "plots/fate").json()
    assert (summary["gene_hits"], summary["switches"], summary["hits_changing_level"]) == (CHANGED, CHANGED, 3)
    totals = pd.DataFrame(fate["data"], columns=fate["columns"]).groupby("what")["number"].sum().to_dict()
    assert totals == {"genes": GENES, "features": 3 * GENES, "counts": result_of("isoforms").counts.values.sum()}


@pytest.mark.parametrize("name", PLOTS)
def test_every_plots_data_come_as_json_and_as_a_workbook(get, name):
    table = get("isoforms", f"plots/{name}", genes="Sym4").raise_for_status().json()
    content = get("isoforms", f"plots/{name}", genes="Sym4", format="xlsx").raise_for_status().content
    heading, *rows = openpyxl.load_workbook(io.BytesIO(content)).active.values
    assert (list(heading), len(rows)) == (table["columns"], len(table["data"]))


def test_downloads_equal_the_result(get):
    def table(path):
        return pd.read_csv(io.BytesIO(get("exons", path).content), sep="\t", index_col=0)

    result = result_of("exons")
    features = table("tables/features.tsv").loc[result.features["feature_id"]]
    np.testing.assert_allclose(features["p_value"], result.features["p_value"], rtol=1e-12)
    np.testing.assert_array_equal(features["start"], result.features["start"] + 1)
    np.testing.assert_array_equal(table("matrices/counts.tsv").iloc[:, 1:], result.counts.values)
    np.testing.assert_allclose(table("matrices/usage.tsv").iloc[:, 1:], result.counts.usage())


def test_names_stay_text_in_a_workbook(get):
    sheet = openpyxl.load_workbook(io.BytesIO(get("hostile", "tables/genes.xlsx").content))["genes"]
    assert {"=1+1", HOSTILE} <= {cell.value for cell in sheet["B"]}
    assert not [cell for row in sheet.rows for cell in row if cell.data_type == "f"]


def test_the_report_downloads_with_the_thresholds(get):
    response = get("exons", "report.html", q=0.001)
    assert response.headers["content-disposition"].startswith("attachment")
    assert "a q-value of 0.001 or less" in response.text


@pytest.mark.parametrize(
    ("path", "query", "status", "words"),
    [
        ("genes/Nothing", {}, 404, "no gene 'Nothing'"),
        ("genes", {"contrast": "x"}, 422, "treated vs control"),
        ("genes", {"sort": "x"}, 422, "no column 'x'"),
        ("genes", {"where": "mean_count>many"}, 422, "holds numbers"),
        ("genes", {"where": "__import__('os')"}, 422, "Write a condition"),
        ("plots/x", {}, 404, "no plot 'x'"),
        ("plots/coverage", {"genes": "Sym1"}, 404, "no alignments"),
        ("plots/pair", {"samples": "x"}, 422, "no sample 'x'"),
        ("plots/heat-map", {"genes": ",".join(map(str, range(201)))}, 422, "up to 200"),
    ],
)
def test_refusals_say_why(get, path, query, status, words):
    response = get("isoforms", path, **query)
    assert response.status_code == status and words in response.text
