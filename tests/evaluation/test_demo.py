from backend.services import demo, simulations
from tests.backend.servers import in_process


def test_the_demo_is_labelled_and_its_benchmark_leads_to_its_analyses(tmp_path, monkeypatch):
    smaller = {"genes": 100, "depth": 30_000, "dtu_genes": 8, "min_count": 100, "expression_genes": 8}
    monkeypatch.setattr(demo, "SCENARIO", demo.SCENARIO.model_copy(update=smaller))
    with in_process(tmp_path / "data") as api:
        demo.create_demo(api.context)
        jobs = [api.wait(job["id"]) for job in api.ok("GET", "/jobs")]
        assert len(jobs) == 6 and all("simulated" in job["name"] for job in jobs)
        for analysis in api.ok("GET", "/analyses"):
            record = api.ok("GET", f"/analyses/{analysis['id']}")["summary"]
            assert record["imported"]["has_alignments"] and record["contrasts"][0]["genes_called"] > 0
            assert record["quality"]["poor_samples"] == {"decay": ["treated_4"]}
            assert record["sample_notes"][0]["text"].startswith("Sample 'treated_4' has degraded RNA.")
            assert api.ok("GET", f"/analyses/{analysis['id']}/switches?change=domains")["total"] > 0
        (benchmark,) = api.ok("GET", "/benchmarks")
        found = simulations.find_analysis(api.context, benchmark["id"], "adaptive / transcript / isoform")
        assert found.name.endswith("isoforms")
