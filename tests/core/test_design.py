import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtu_engine import InputError, Settings
from dtu_engine.design.covariates import guess_type
from dtu_engine.design.formula import build_design
from dtu_engine.design.terms import parse_formula
from tests.core.studies import sheet


def design_of(table, formula="~ condition", **settings):
    return build_design(table, Settings(design=formula, **settings))


def estimate(design, response, name):
    (contrast,) = [contrast for contrast in design.contrasts if contrast.name == name]
    return contrast.matrix @ np.linalg.lstsq(design.matrix, np.array(response, float), rcond=None)[0]


def test_a_star_expands_to_main_effects_and_their_interaction():
    terms = parse_formula("~ a * Condition + `my batch`", ["condition", "a", "my batch"]).terms
    assert terms == [("a",), ("condition",), ("my batch",), ("a", "condition")]


@pytest.mark.parametrize(
    "code",
    [
        "__import__('pathlib').Path('{}').touch()",
        "I(open('{}', 'w'))",
        "{{open('{}', 'w')}}",
        "C(condition, open('{}', 'w'))",
        "`condition`; open('{}', 'w')",
        "condition:open('{}', 'w').name",
    ],
)
def test_no_formula_runs_code(code, tmp_path):
    witness = tmp_path / "ran"
    with pytest.raises(InputError, match="no column of the sample sheet"):
        design_of(sheet("AABB"), "~ condition + " + code.format(witness))
    assert not witness.exists()


@given(st.lists(st.sampled_from(["condition", "batch", "+", ":", "*", "~", "(", ")", "-", "1", "0", " ", "|"])))
def test_any_formula_gives_column_names_or_a_clear_error(pieces):
    try:
        design = design_of(sheet("AABBAABB", batch="xxxxyyyy"), "".join(pieces))
    except InputError as error:
        assert "design" in str(error)
    else:
        assert {name for term in design.terms for name in term} <= {"condition", "batch"}


def test_the_reference_is_the_first_group_in_the_sheet_unless_given():
    table = sheet(["wt", "wt", "ko", "ko"])
    assert design_of(table).contrasts[0].name == "ko vs wt"
    assert design_of(table, reference="KO").contrasts[0].name == "wt vs ko"
    assert design_of(sheet("ABABAB"), exclude=["s0"]).contrasts[0].name == "B vs A"
    assert "higher in 'ko'" in design_of(table).contrasts[0].description


def test_three_groups_get_each_comparison_and_any_difference():
    design = design_of(sheet("AABBCC"))
    assert [(c.name, c.df) for c in design.contrasts] == [("B vs A", 1), ("C vs A", 1), ("any difference", 2)]


def test_a_named_contrast_between_two_other_groups():
    design = design_of(sheet("AABBCC"), contrast=["c_vs_b"])
    assert estimate(design, [0, 0, 2, 2, 7, 7], "C vs B") == pytest.approx([5])


def test_an_interaction_is_a_difference_of_differences_and_the_main_effect_their_mean():
    design = design_of(sheet("AABBAABB", genotype="wwwwkkkk"), "~ genotype * condition")
    response = [0, 0, 1, 1, 10, 10, 15, 15]
    assert estimate(design, response, "genotype:condition") == pytest.approx([4])
    assert estimate(design, response, "B vs A") == pytest.approx([3])


def test_an_interaction_with_donors_nested_in_genotype():
    table = sheet("ABABABAB", genotype="wwwwkkkk", donor=[1, 1, 2, 2, 3, 3, 4, 4])
    design = design_of(table, "~ donor + genotype * condition")
    assert estimate(design, [0, 1, 5, 6, 10, 15, 20, 25], "genotype:condition") == pytest.approx([4])


def test_a_slope_can_be_tested():
    design = design_of(sheet("AAABBB", age=[20, 30, 45, 25, 31, 50]), "~ age + condition", contrast=["age"])
    assert estimate(design, [40, 60, 90, 51, 63, 101], "age") == pytest.approx([2])


@pytest.mark.parametrize("name", ["B vs A", "C vs B", "any"])
def test_recoding_puts_the_contrast_last_and_keeps_the_model(name):
    design = design_of(sheet("AABBCCA", batch="xyxyxyy"), "~ condition + batch", contrast=[name])
    (contrast,) = design.contrasts
    response = np.random.default_rng(0).normal(size=7)
    recoded = np.linalg.lstsq(design.matrix_for(contrast), response, rcond=None)[0]
    assert recoded[-contrast.df :] == pytest.approx(estimate(design, response, contrast.name))


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("donor", [1, 2, 3, 4], "factor"),
        ("PatientID", [101, 102, 103, 104], "factor"),
        ("age", [31, 45, 28, 60], "numeric"),
        ("x", ["7,5", "8,1", "9", "6,25"], "numeric"),
        ("x", [0, 1, 0, 1], "factor"),
        ("x", [1, 2, 3, 4], "ambiguous"),
        ("x", ["a", "b", 3, 4], "factor"),
        ("x", ["failed", 2, 3, 4], "ambiguous"),
        ("rin", [7.5, "#N/A", "-", "inf", 8.1, 9.0], "numeric"),
    ],
)
def test_column_types(name, values, expected):
    assert guess_type(sheet("A" * len(values), **{name: values})[name]) == expected


def test_whole_numbers_never_silently_become_a_slope():
    table = sheet("AAABBB", twin=[1, 2, 3, 1, 2, 3])
    with pytest.raises(InputError, match="--factor twin"):
        design_of(table, "~ twin + condition")
    assert len(design_of(table, "~ twin + condition", factor=["twin"]).columns) == 4
    assert len(design_of(table, "~ twin + condition", numeric=["twin"]).columns) == 3


def test_a_batch_equal_to_condition_is_refused_naming_both():
    with pytest.raises(InputError, match="'batch' and 'condition' are confounded"):
        design_of(sheet("AABB", sex="fmfm", batch="xxyy"), "~ sex + batch + condition")


@pytest.mark.parametrize("formula", ["~ donor + sex + condition", "~ sex + donor + condition"])
def test_a_covariate_that_another_absorbs_is_dropped_with_the_reason(formula):
    design = design_of(sheet("ABABAB", donor="ppqqrr", sex="ffffmm"), formula)
    assert design.formula == "~ donor + condition"
    assert "'sex' was dropped from the design: it follows from 'donor'." in [note.text for note in design.notes]
    assert design.pairs.tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (sheet("AAAA"), {}, "only the group 'A'"),
        (sheet("AABB"), {"reference": "C"}, "Choose one of 'A' and 'B'"),
        (sheet("AABB"), {"exclude": ["s9"]}, "cannot take 's9'"),
        (sheet("AABB"), {"contrast": ["C vs A"]}, "fits neither the groups"),
        (sheet("AABB", age=[20, 31, "NA", 44]), {"design": "~ age + condition"}, "no number for 's2'"),
        (sheet("AABB", sex=["f", "m", "NA", "m"]), {"design": "~ sex + condition"}, "says 'NA' for 's2'"),
        (sheet("AABBAA", line="xxxxyy"), {"design": "~ line * condition"}, "no sample for some combination"),
    ],
)
def test_unusable_designs_say_why(table, settings, message):
    with pytest.raises(InputError, match=message):
        build_design(table, Settings(**settings))
