from dataclasses import replace

import numpy as np
import pytest

from dtu_engine import Dataset, Settings, analyse
from tests.adaptive.studies import study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BATCH = [1, 1, 0, 0, 1, 0, 1, 0]


def warnings_of(drawn, **options):
    record = analyse(Dataset(drawn.sheet, drawn.counts), Settings(**options)).record
    return " ".join(note.text for note in record.notes + record.sample_notes if note.level == "warning")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"condition": "AABB"},
        {"condition": "AB" * 30},
        {"genes": 3},
        {"genes": 120},
        {"changed": 0.3},
        {"level_change": 10},
    ],
)
def test_a_clean_study_gets_no_warning(options):
    assert warnings_of(study(**{"changed": 0.1} | options)) == ""


@pytest.mark.parametrize("concentration", [20, 1e6])
def test_a_small_library_is_called_shallow_and_no_outlier(concentration):
    text = warnings_of(study(changed=0.1, libraries=np.array([0.1, 1, 3, 3, 0.5, 1]), concentration=concentration))
    assert text == "'s0': less than a fifth of the typical sample's reads, so usage there is noisy."


def with_levels(drawn, logs):
    """Multiply each gene's counts by the exponentials of `logs`, genes by samples."""
    return replace(
        drawn, counts=replace(drawn.counts, values=drawn.counts.values * np.exp(logs)[drawn.counts.gene_index])
    )


def test_a_sample_that_is_odd_in_usage_and_in_expression_is_named_once():
    drawn = study(noise=np.array([1, 1, 1, 1, 12, 1]))
    text = warnings_of(with_levels(drawn, np.outer(np.random.default_rng(0).normal(0, 0.8, 2000), np.arange(6) == 4)))
    assert text.count("'s4'") == 1 and "its usage has" in text and "its gene expression is" in text


def test_an_outlier_in_expression_is_told_from_its_partner_and_from_an_odd_donor():
    rng, drawn = np.random.default_rng(0), study("AB" * 5, donors=np.repeat(range(5), 2))
    options = {"design": "~ donor + condition", "method": "limma-trend"}
    text = warnings_of(with_levels(drawn, np.outer(rng.normal(0, 1, 2000), np.arange(10) == 2)), **options)
    assert text.startswith("Sample 's2' may be an outlier") and "'s3'" not in text
    donors = np.repeat(rng.normal(size=(2000, 5)) * [1, 0.2, 0.2, 0.2, 0.2], 2, axis=1)
    assert warnings_of(with_levels(drawn, donors), **options) == ""


def test_swapped_labels_show_in_expression_though_no_gene_is_called():
    logs = np.outer(np.random.default_rng(0).normal(0, 0.7, 2000), [1, 0, 0, 0, 0, 1, 1, 1])
    text = warnings_of(with_levels(study("AAAABBBB"), logs))
    assert "'s0' is labelled 'A' but resembles 'B' in gene expression." in text
    assert "'s4' is labelled 'B' but resembles 'A' in gene expression." in text


def test_an_outlier_is_named():
    text = warnings_of(study(noise=np.array([1, 1, 1, 1, 12, 1])))
    assert "Sample 's4' may be an outlier" in text and "batch" not in text and "resembles" not in text


def test_a_hidden_batch_is_described_by_its_samples():
    text = warnings_of(study("AAAABBBB", batch=BATCH))
    assert "hidden batch" in text and "'s0', 's1', 's4' and 's6'" in text and "outlier" not in text


def test_the_column_behind_a_batch_is_named_and_fitting_it_ends_the_warning():
    drawn = study("AAAABBBB", batch=BATCH)
    drawn.sheet = drawn.sheet.assign(lane=[f"L{lane}" for lane in BATCH], mouse=list("abcdefgh"), sex=list("fmfmfmmf"))
    assert "column 'lane'" in warnings_of(drawn)
    assert warnings_of(drawn, design="~ lane + condition") == ""


@pytest.mark.parametrize("cause", [{"batch": [0, 0, 0, 1, 1, 1]}, {"small_shifts": 0.2}])
def test_slight_changes_in_most_genes_may_be_a_batch_and_no_covariate_is_advised(cause):
    text = warnings_of(study(changed=0.1, **cause))
    assert text.startswith("A batch may coincide with the groups. In 'B vs A', about") and "design" not in text


def test_a_forgotten_pairing_is_pointed_out():
    drawn = study("AB" * 8, donors=np.repeat(range(8), 2))
    assert "column 'donor'" in warnings_of(drawn)
    assert warnings_of(drawn, design="~ donor + condition") == ""


def test_a_column_within_the_groups_is_never_advised_as_a_plain_covariate():
    drawn = study("A" * 6 + "B" * 6, batch=np.repeat([1, -1, 1, -1], 3))
    drawn.sheet = drawn.sheet.assign(kit=np.repeat(list("wxyz"), 3))
    text = warnings_of(drawn, related_samples="keep")
    assert "add (1|kit) to the design" in text and "add that" not in text


def test_too_many_large_p_values_are_pointed_out():
    assert "p-value above 0.5" in warnings_of(study("AB" * 8, donors=np.repeat(range(8), 2)), method="limma")


def test_a_wrong_label_is_named():
    response = np.repeat([0, 1], 8)
    response[2] = 1
    text = warnings_of(study("A" * 8 + "B" * 8, changed=0.1, response=response))
    assert "'s2' is labelled 'A' but resembles 'B' in usage and the genes that change." in text
