"""An analysis keeps the sheet that it was given, and a form keeps what was entered in it."""

import pandas as pd
import pytest

from backend.errors import Outdated
from backend.services import drafts, results
from tests.backend.labs import hold_jobs
from tests.core.studies import two_groups
from tests.core.test_donors import on_lanes


def test_an_analysis_and_its_reruns_keep_their_version_of_the_sheet(api, study):
    dataset = api.make("/datasets", {"name": "Liver", "files": api.upload_folder(study)})
    path, old = f"/datasets/{dataset}/sheet", api.ok("GET", f"/datasets/{dataset}/sheet")
    new = [row | {"condition": row["condition"].upper()} for row in old]
    hold_jobs(api.server)
    first = api.ok("POST", "/analyses", {"dataset_id": dataset})
    assert api.ok("PUT", f"{path}?replaces=1", new)["sheet_version"] == 2
    assert api.put(f"{path}?replaces=1", json=old).status_code == 409
    assert (api.ok("GET", f"{path}?version=1"), api.ok("GET", path)) == (old, new)
    assert api.post("/analyses", json={"dataset_id": dataset, "sheet_version": 3}).status_code == 404

    rerun = results.rerun_without(api.context, first["id"], ["c1"])
    del api.server.queue._start_next
    api.server.queue.wake()
    ran = api.ok("GET", f"/analyses/{api.wait(rerun.id)['id']}")
    assert ran["summary"]["samples"] == old[1:] and ran["sheet_outdated"]
    assert '"sheet_version": 1' in api.ok("GET", f"/analyses/{rerun.id}/repeat")["rest_call"]

    hold_jobs(api.server)
    names = [api.ok("POST", "/analyses", {"dataset_id": dataset})["name"] for _ in range(2)]
    assert names == [f"{first['name']}, sheet 2", f"{first['name']}, sheet 2 (2)"]


def test_a_draft_takes_neither_overtaken_requests_nor_a_stale_tabs(api):
    ctx = api.context
    one, other = (drafts.get_draft(ctx, "form").new_tab() for _ in range(2))
    drafts.save_entries(ctx, one, 2, {"name": "later"})
    drafts.save_entries(ctx, one, 1, {"name": "earlier"})
    with pytest.raises(Outdated):
        drafts.save_entries(ctx, other, 3, {"name": "stale"})
    assert drafts.get_draft(ctx, "form").values == {"name": "later"}
    # To open a second tab changes nothing, so the first goes on.
    drafts.save_entries(ctx, drafts.get_draft(ctx, "form").new_tab(), 1, {"name": "later"})
    drafts.close(ctx, one)
    drafts.save_entries(ctx, one, 4, {"name": "still on its way"})
    assert drafts.get_draft(ctx, "form").values == {}


def test_reruns_are_named_after_what_they_leave_out(api, study):
    _, first = api.analyse(study)
    hold_jobs(api.server)
    one, again = (results.rerun_without(api.context, first, ["c1"]) for _ in range(2))
    further = results.rerun_without(api.context, one.id, ["t1"])
    assert (one.name, again.name) == ("study, Adaptive, without c1", "study, Adaptive, without c1 (2)")
    assert (further.name, further.settings.exclude) == (f"{one.name}, without t1", ["c1", "t1"])


def test_merged_lanes_are_counted_and_excluded_together(api, tmp_path):
    lanes = on_lanes(two_groups())
    (folder := tmp_path / "study").mkdir()
    lanes.samples.to_csv(folder / "samples.tsv", sep="\t", index_label="sample")
    counts = lanes.counts.features[["feature_id", "gene_id"]].join(pd.DataFrame(lanes.counts.values))
    counts.to_csv(folder / "counts.tsv", sep="\t", index=False, header=[*counts.columns[:2], *lanes.counts.samples])
    _, analysis = api.analyse(folder, related_samples="merge")
    reads = api.ok("GET", f"/analyses/{analysis}/plots/reads")["data"]
    assert [row[1] for row in reads] == two_groups().counts.values.astype(int).sum(axis=0).tolist()
    hold_jobs(api.server)
    assert results.rerun_without(api.context, analysis, ["s0"]).settings.exclude == ["s0", "s0b"]
