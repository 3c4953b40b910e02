"""What forms remember and say, as far as it needs no browser."""

import json

import pytest
from pydantic import ValidationError

from app.components.forms import model_form
from app.components.sheet_edits import KEY, Edits, with_keys, without
from app.routing import in_words
from app.server import create_app
from backend.services.accounts import NewUser
from dtu_engine.errors import InputError
from dtu_engine.settings import Settings
from tests.backend.labs import hold_jobs
from tests.backend.servers import in_process
from tests.backend.walk import Dashboard, components_of


def sheet(**groups):
    return with_keys([{"sample": name, "condition": group} for name, group in groups.items()])


def test_a_correction_outlasts_other_sheets_unless_they_change_that_cell():
    edits = Edits().updated(sheet(a="x", b="x", c="x"), sheet(a="y", b="y"))
    edits = edits.updated(sheet(b="x"), edits.applied(sheet(b="x")))  # While the others' files are away.
    newer = sheet(a="x", b="z", c="x", d="x")
    assert without(KEY, edits.applied(newer)) == without(KEY, sheet(a="y", b="z", d="x"))
    assert edits.in_words(newer) == ["condition of a is 'y', not 'x'", "c is left out"]
    assert (edits.passed_over(newer), edits.passed_over(sheet(b="y", c="x"))) == (["b"], ["a"])


def test_edits_of_a_guessed_sheet_outlast_more_files():
    a, b, c = with_keys([{"sample": name, "condition": "", "path": f"{name}.bam"} for name in "abc"], "path")
    renamed = a | {"sample": "first", "condition": "control"}
    assert Edits().updated([a, b], [renamed], guessed=True).applied([a | {"condition": "x"}, b, c]) == [renamed, c]


def test_a_job_that_did_not_finish_leads_back_to_its_filled_form(tmp_path):
    with in_process(tmp_path / "data", create_app) as api:
        hold_jobs(api.server)
        pages, files = Dashboard(api), {"uploads": [api.upload("truth.tsv", "x", batch="results-1")]}
        for kind, body, expected in (
            ("simulations", {"scenario": {"replicates": 17}}, [17]),
            ("comparisons", {"files": files, "validated": ["ABI1"]}, ["ABI1"]),
            ("evaluations", {"files": files, "truth": "truth.tsv", "status": "changed"}, ["truth.tsv", "changed"]),
        ):
            item = api.ok("POST", f"/{kind}", {"name": "Mine"} | body)["id"]
            api.ok("POST", f"/jobs/{item}/cancel")
            address = f"/{kind}/new?like={item}"
            assert f"like={item}" in pages.page_call(f"/{kind}/{item}").send(api).text
            form = pages.page_call(address).send(api).json()
            values = [props.get("value") for props in components_of(form).values()]
            assert all(value in values for value in ["Mine", *expected])
            assert ("results-1" in json.dumps(form)) == ("files" in body)


def test_messages_use_the_forms_labels():
    model_form("form", Settings, labels={"min_delta": "Least change in PSI"})
    assert in_words(InputError("Lower min_delta for 'min_delta'.")) == "Lower 'Least change in PSI' for 'min_delta'."
    with pytest.raises(ValidationError) as refusal:
        Settings(min_delta=2)
    assert in_words(refusal.value) == "'Least change in PSI' must be less than 1."
    with pytest.raises(ValidationError) as refusal:
        NewUser(name="kim", password="short")
    assert in_words(refusal.value) == "'Password' needs at least 10 characters."
